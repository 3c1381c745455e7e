"""Seeded populations, composed from the atlas's library of terms.

`search` grows models by `moves`. Each round it draws a `dictionary` of library terms on the
caller's columns, and `screening` tells where in a model each would help. `fitting` tunes the
constants and `intervals` rejects poles. `selection` chooses the seeds, and `writing` puts them in
the shape that the caller's `rules` allow.
"""

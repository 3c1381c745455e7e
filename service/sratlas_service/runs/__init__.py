"""Recorded runs and the models that they found.

`files` keeps runs on disk, in the formats of `about` and `generations`. `tracking` adds to them.
`summary` and `models` answer calls on them, and `sql` gives DuckDB its views and macros.
"""

"""A sample of the expressions over a table's columns, from which the atlas of a table is built.

`sample` runs the rounds. `growing` makes new expressions from those in the `pool`, which keeps the
ones that behave unlike any before them.
"""

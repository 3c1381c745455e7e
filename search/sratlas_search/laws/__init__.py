"""The search for laws: short formulas that explain a target exactly, or down to its noise.

A formula is a sum of products of powers (`formula`). Every power of every column in every term can
be fitted as a real number (`fitting`) and then snapped to a simple one (`snapping`), so one fit
tries a whole family of formulas. The moves (`starting`, `growing`, `reshaping`) need only propose
the outline, and `screening` tells them which outlines are worth a fit. `search` keeps the results
in an `archive`, where they compete by `description` length in one `normal` form. `stages` runs it
all, and is the place to start reading.
"""

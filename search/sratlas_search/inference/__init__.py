"""What the data say about a formula once its form is known.

- `parametric` holds a formula with named constants, and computes its values and derivatives.
- `solving` fits those constants by weighted least squares, and `starts` finds where to begin.
- `wild` keeps rows that lie far from a given form out of its fit.
- `levels` gives each level of a category its own constants.
- `uncertainty` gives the constants' standard errors, and `digits` rounds them to match.
- `optimism` measures how much worse a search's formulas do on rows that it never saw.
- `dimensions` works out the units that the constants must have.

All of it is NumPy around the operators' loops, so it compiles no kernel of its own.
"""

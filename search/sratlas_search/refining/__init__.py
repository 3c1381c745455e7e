"""Fitting the constants of a caller's individuals, in any operators that have values.

Start reading at `population`, which calls the stages in order:

1. `sums` reads each tree as a weighted sum of terms, and adds the nodes that linear scaling needs.
2. `fitting` fits the constants with `least_squares`, from the values and derivatives of `tape`.
3. Each result is then scored on all rows, and kept only if it is no worse than the individual.
"""

"""What counts as constant, for individuals, stored expressions and targets alike."""

NOISE = 1e-12
"""Values are constant if their standard deviation is at most this share of the largest magnitude
that they were computed from. That leaves four digits for the rounding errors of a long tree."""

NOISE_32 = 2.0**-22
"""The same share for values that come in float32: two of its rounding steps."""

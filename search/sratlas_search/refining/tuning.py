"""The numbers that steer the fits, each with its reason.

Run `benchmarks/refining.py` before and after changing one. They reach kernels as those of
`seeding.tuning` do, so import this module whole.
"""

from sratlas_search.seeding import tuning


class Fitting(tuning.Fitting):
    """How an individual's constants are fitted, where that differs from the search for seeds."""

    retries = 12
    """An engine's constants can be far from any optimum, where only very short steps succeed."""
    least_gain = 0.01
    """A fit goes on for longer than in the search, because no later round will continue it."""
    size_damping = 30.0
    """This keeps a cautious step from throwing a constant that has little effect so far away that
    it never has any again."""
    nudge = 0.1
    """A constant is moved here if it is stuck at 0, as in `cos(0*x0)`, which has no slope."""
    clear_gain = 2.0
    """A further attempt must lower the error by this share of it over the number of rows, which is
    what Akaike's criterion charges for a constant. So noise seldom changes a whole exponent."""

"""The expressions of a grammar, as sums of terms, and their values on any rows."""

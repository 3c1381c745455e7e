"""Building an atlas, one module a stage, and the format in which it is stored."""

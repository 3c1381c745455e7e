"""The expression language: operators, flat trees, parsing, printing, evaluation and hashing.

Only `jit` and the modules built on it load numba.
"""

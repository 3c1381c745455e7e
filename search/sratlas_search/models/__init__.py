"""Algorithms on the models that runs found: their fit, their patterns and their parts."""

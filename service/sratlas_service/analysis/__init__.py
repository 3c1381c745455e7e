"""Analyses of a whole atlas, which read it in this process and are not calls."""

"""Recorded runs: `files` keeps them, `tracking` adds to them and `summary` reads them."""

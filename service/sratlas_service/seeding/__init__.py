"""Seeded populations: candidates from the atlas, held to the caller's rules, then chosen."""

"""The algorithms. They take arrays, and know neither requests nor the store."""

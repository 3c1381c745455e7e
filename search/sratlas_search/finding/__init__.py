"""Finding formulas for a table."""

"""A formula for a table: finding it, reporting it and using it."""

"""Which expressions an atlas holds, and their values."""

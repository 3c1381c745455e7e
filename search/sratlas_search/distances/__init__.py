"""The queries on a population's trees alone, which need no atlas."""

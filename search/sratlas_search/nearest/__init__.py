"""The exact search for the stored phenotypes that correlate best with a query."""

"""A formula for a table: finding it, reporting it and using it.

Start reading at `fitting`, which calls the stages in order. `regressor` and `sratlas.cli.fit` are
thin layers over it. Only `regressor` imports scikit-learn, and the other large libraries are
imported where they are used, so that the command line starts quickly.
"""

"""Seeded populations, composed from the atlas's library of terms.

Start reading at `seeds`, which calls the stages in order:

1. `table` weighs the caller's rows, `sample` chooses the rows and columns to use, and `rules` says
   what the caller's engine allows.
   `own` and `start` supply models to start from: the atlas's own expressions, and the caller's
   individuals.
2. `search` improves models in rounds. Each round draws a `dictionary` of library terms on the
   caller's columns, and `breeding` makes children of the best models.
3. For each parent, `screening` estimates where each term would help, and `moves` makes the
   children, which are `forms`. `fitting` fits their constants and rejects those with poles.
4. `running` drives the rounds, and between them leaves out wild rows or takes in more rows.
5. `judging` says which of the best models should do best on new rows. If that is in doubt,
   `blending` averages them with a `linear` model, and fits shrunken models to the average.
6. `choosing` picks the seeds by the measures in `selection`, and adds `single_terms` if it needs
   more. `finishing` and `writing` turn them into the engine's trees.

`finalists` returns only the front instead, for the search for formulas. `survey_models` returns all
the models that the search met, for the atlas of a table.
The numbers that steer these stages are all in `tuning`.
"""

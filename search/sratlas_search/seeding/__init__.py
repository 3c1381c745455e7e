"""Seeded populations, composed from the atlas's library of terms.

Start reading at `seeds`, which calls the stages in order:

1. `sample` chooses the rows and columns to use, and `rules` says what the caller's engine allows.
   `own` and `start` supply models to start from: the atlas's own expressions, and the caller's
   individuals.
2. `search` improves models in rounds. Each round draws a `dictionary` of library terms on the
   caller's columns, and `breeding` makes children of the best models.
3. For each parent, `screening` estimates where each term would help, and `moves` makes the
   children, which are `forms`. `fitting` fits their constants and rejects those with poles.
4. `choosing` picks the seeds by the measures in `selection`, and `finishing` and `writing` turn
   them into the engine's trees.

`survey_models` returns all the models that the search met instead, for the atlas of a table.
The numbers that steer these stages are all in `tuning`.
"""

-- `ask_runs` is a Python function, which `sql.py` defines. It answers in JSON.
CREATE TEMP MACRO answer_of(query, options) AS (
    SELECT CASE WHEN starts_with(reply, '[') THEN reply ELSE error(reply) END
    FROM (SELECT ask_runs(query, to_json(options)) AS reply)
);

CREATE TEMP MACRO listed_models(query, options) AS TABLE
SELECT * REPLACE (if_own(found.run, cluster_id) AS cluster_id)
FROM (SELECT unnest(from_json_strict(answer_of(query, options), '[{
    "run": "VARCHAR", "generation": "INTEGER", "individual": "INTEGER", "length": "INTEGER",
    "constants": "INTEGER", "r2": "DOUBLE", "scaled_r2": "DOUBLE", "cluster_id": "INTEGER",
    "hash": "UBIGINT", "text": "VARCHAR"
}]'), recursive := true)) found;

CREATE TEMP MACRO best_models(
    top := 10, max_length := NULL, runs := NULL, pattern := NULL, "without" := NULL,
    max_constants := NULL, scaled := false, mix_data := false
) AS TABLE FROM listed_models('best', {
    'top': top, 'max_length': max_length, 'runs': runs, 'pattern': pattern, 'without': "without",
    'max_constants': max_constants, 'scaled': scaled, 'mix_data': mix_data
});

CREATE TEMP MACRO model_front(
    max_length := NULL, runs := NULL, pattern := NULL, "without" := NULL, max_constants := NULL,
    scaled := false, mix_data := false
) AS TABLE FROM listed_models('front', {
    'max_length': max_length, 'runs': runs, 'pattern': pattern, 'without': "without",
    'max_constants': max_constants, 'scaled': scaled, 'mix_data': mix_data
});

CREATE TEMP MACRO models_with(
    pattern, max_length := NULL, runs := NULL, "without" := NULL, max_constants := NULL,
    mix_data := false
) AS TABLE
SELECT run, nullif(generation, -1) AS generation, individual, length, constants, r2, scaled_r2,
    if_own(stored.run, cluster_id) AS cluster_id, hash, text
FROM recorded_rows stored SEMI JOIN (
    SELECT run, generation, unnest(individuals) AS individual
    FROM (SELECT unnest(from_json_strict(answer_of('matching', {
        'max_length': max_length, 'runs': runs, 'pattern': pattern, 'without': "without",
        'max_constants': max_constants, 'mix_data': mix_data
    }), '[{"run": "VARCHAR", "generation": "INTEGER", "individuals": ["INTEGER"]}]'
    ), recursive := true))
) USING (run, generation, individual);

CREATE TEMP MACRO building_blocks(
    top := 20, min_block_length := NULL, max_block_length := NULL, depth := NULL,
    min_models := NULL, by_fit := false, among_best := NULL, max_length := NULL, runs := NULL,
    pattern := NULL, "without" := NULL, max_constants := NULL, scaled := false, mix_data := false
) AS TABLE
SELECT unnest(from_json_strict(answer_of('blocks', {
    'top': top, 'min_block_length': min_block_length, 'max_block_length': max_block_length,
    'depth': depth, 'min_models': min_models, 'by_fit': by_fit, 'among_best': among_best,
    'max_length': max_length, 'runs': runs, 'pattern': pattern, 'without': "without",
    'max_constants': max_constants, 'scaled': scaled, 'mix_data': mix_data
}), '[{
    "models": "BIGINT", "share": "DOUBLE", "occurrences": "BIGINT", "mean_r2": "DOUBLE",
    "mean_scaled_r2": "DOUBLE", "length": "INTEGER", "text": "VARCHAR"
}]'), recursive := true);

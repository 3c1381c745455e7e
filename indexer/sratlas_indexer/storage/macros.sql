-- Texts are compared as they are stored, and without regard to spaces around + * /.
CREATE MACRO spelt(stored, wanted) AS
    stored = wanted OR stored = replace(replace(wanted, ' ', ''), '+', ' + ');

CREATE MACRO found(id, what, wanted) AS CASE WHEN id IS NULL THEN error(
    'no ' || what || ' is spelt ' || wanted || '; sratlas nearest gives the stored spelling'
) ELSE id END;

CREATE MACRO expression_id(wanted) AS
    (SELECT found(min(e.id), 'expression', wanted) FROM expressions e WHERE spelt(e.text, wanted));

CREATE MACRO neighbours_of(wanted) AS TABLE
SELECT n.rank, n.correlation, e.*
FROM neighbours n JOIN expressions e ON e.id = n.neighbour_id
WHERE n.id = (SELECT own.twin_id FROM expressions own WHERE own.id = expression_id(wanted))
ORDER BY n.rank;

CREATE MACRO with_term(wanted) AS TABLE
FROM expressions WHERE id IN (
    SELECT s.expression_id FROM expression_terms s WHERE s.term_id =
        (SELECT found(min(t.id), 'term', wanted) FROM terms t WHERE spelt(t.text, wanted))
);

CREATE MACRO with_factor(wanted) AS TABLE
FROM expressions WHERE id IN (
    SELECT s.expression_id FROM expression_terms s WHERE s.term_id IN (
        SELECT p.term_id FROM term_factors p WHERE p.factor_id =
            (SELECT found(min(f.id), 'factor', wanted) FROM factors f WHERE spelt(f.text, wanted))
    )
);

CREATE MACRO fits(target) AS TABLE
WITH given AS (SELECT target::DOUBLE[] AS numbers),
described AS (
    SELECT numbers, len(numbers) AS size, list_count(numbers) AS filled, list_avg(numbers) AS mean,
        list_max(numbers) - list_min(numbers) AS width,
        greatest(list_max(numbers), -list_min(numbers)) AS largest
    FROM given
),
centred AS (
    SELECT CASE
        WHEN size IS DISTINCT FROM {points}
            THEN error('the target needs one value for each of the {points} inputs')
        WHEN filled < size OR NOT isfinite(width)
            THEN error('the target has a value that is NULL or not finite')
        WHEN width = 0 OR list_stddev_pop([number / largest FOR number IN numbers]) <= {noise}
            THEN error('the target is constant, up to rounding noise')
        ELSE [(number - mean) / width FOR number IN numbers]
    END::FLOAT[{points}] AS curve
    FROM described
)
SELECT e.*, CASE WHEN e.is_constant OR e.is_partly_undefined THEN 0
    ELSE array_cosine_similarity(e.phenotype, centred.curve) ** 2 END AS r2
FROM expressions e, centred;

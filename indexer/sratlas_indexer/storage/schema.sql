CREATE TABLE expressions (
    id INTEGER NOT NULL,
    text VARCHAR NOT NULL,
    hash UBIGINT NOT NULL,
    refs INTEGER NOT NULL,
    length INTEGER NOT NULL,
    phenotype FLOAT[{points}] NOT NULL,
    x FLOAT,
    y FLOAT,
    cluster_id INTEGER,
    twin_id INTEGER,
    is_constant BOOLEAN NOT NULL,
    is_partly_undefined BOOLEAN NOT NULL,
    is_spiky BOOLEAN NOT NULL,
    is_outlier BOOLEAN NOT NULL,
    is_own BOOLEAN NOT NULL
);
COMMENT ON TABLE expressions IS 'Every expression of the grammar in canonical form, and the builder''s own';
COMMENT ON COLUMN expressions.id IS 'From 0, shortest first; the id that queries return';
COMMENT ON COLUMN expressions.text IS 'Infix over x0, x1, ...: valid Python with NumPy''s names';
COMMENT ON COLUMN expressions.hash IS 'Canonical hash: unique, and the same in every atlas';
COMMENT ON COLUMN expressions.refs IS 'Number of references to variables';
COMMENT ON COLUMN expressions.length IS 'Number of nodes, with binary + and *';
COMMENT ON COLUMN expressions.phenotype IS 'Output on the inputs with zero mean and unit variance, values that are not finite counting as the mean; zeros if constant';
COMMENT ON COLUMN expressions.x IS 'First coordinate on the map; NULL if constant';
COMMENT ON COLUMN expressions.y IS 'Second coordinate on the map; NULL if constant';
COMMENT ON COLUMN expressions.cluster_id IS 'clusters.id; NULL if constant';
COMMENT ON COLUMN expressions.twin_id IS 'The shortest expression with the same phenotype, often this one; NULL if constant';
COMMENT ON COLUMN expressions.is_constant IS 'Varies by no more than rounding noise wherever it is finite on the inputs';
COMMENT ON COLUMN expressions.is_partly_undefined IS 'Not finite on at least one input';
COMMENT ON COLUMN expressions.is_spiky IS 'One input holds over 90% of the variance';
COMMENT ON COLUMN expressions.is_outlier IS 'HDBSCAN called it or its landmark noise, and it joined the nearest cluster on the map';
COMMENT ON COLUMN expressions.is_own IS 'It is among the builder''s own expressions';

CREATE TABLE clusters (
    id INTEGER NOT NULL,
    size INTEGER NOT NULL,
    shortest_id INTEGER NOT NULL,
    x FLOAT NOT NULL,
    y FLOAT NOT NULL,
    coherence FLOAT NOT NULL,
    centre FLOAT[{points}] NOT NULL
);
COMMENT ON TABLE clusters IS 'Groups of expressions with similar phenotypes';
COMMENT ON COLUMN clusters.id IS 'From 0, in the order of the shortest members';
COMMENT ON COLUMN clusters.size IS 'Number of expressions';
COMMENT ON COLUMN clusters.shortest_id IS 'expressions.id of the shortest member';
COMMENT ON COLUMN clusters.x IS 'Mean first coordinate of the members';
COMMENT ON COLUMN clusters.y IS 'Mean second coordinate of the members';
COMMENT ON COLUMN clusters.coherence IS 'Mean correlation of the members with the centre';
COMMENT ON COLUMN clusters.centre IS 'Mean phenotype of the members';

CREATE TABLE hierarchy (
    id INTEGER NOT NULL,
    parent_id INTEGER,
    correlation FLOAT NOT NULL,
    clusters INTEGER NOT NULL,
    size INTEGER NOT NULL
);
COMMENT ON TABLE hierarchy IS 'A binary tree over the clusters, by average linkage of their centres';
COMMENT ON COLUMN hierarchy.id IS 'A clusters.id for a leaf; the groups come after those';
COMMENT ON COLUMN hierarchy.parent_id IS 'The group that it joins; NULL for the root';
COMMENT ON COLUMN hierarchy.correlation IS 'Mean correlation between the centres under its two children; 1 for a leaf';
COMMENT ON COLUMN hierarchy.clusters IS 'Number of clusters under it';
COMMENT ON COLUMN hierarchy.size IS 'Number of expressions under it';

CREATE TABLE terms (id INTEGER NOT NULL, text VARCHAR NOT NULL, refs INTEGER NOT NULL);
COMMENT ON TABLE terms IS 'The summands that expressions are made of';
COMMENT ON COLUMN terms.id IS 'From 0';
COMMENT ON COLUMN terms.text IS 'Infix over x0, x1, ...';
COMMENT ON COLUMN terms.refs IS 'Number of references to variables';

CREATE TABLE factors (id INTEGER NOT NULL, text VARCHAR NOT NULL);
COMMENT ON TABLE factors IS 'What the grammar''s terms multiply and divide by';
COMMENT ON COLUMN factors.id IS 'From 0, by rising number of references';
COMMENT ON COLUMN factors.text IS 'Infix over x0, x1, ...';

CREATE TABLE term_factors (
    term_id INTEGER NOT NULL,
    factor_id INTEGER NOT NULL,
    in_divisor BOOLEAN NOT NULL
);
COMMENT ON TABLE term_factors IS 'Each occurrence of a factor in a term';
COMMENT ON COLUMN term_factors.term_id IS 'terms.id';
COMMENT ON COLUMN term_factors.factor_id IS 'factors.id';
COMMENT ON COLUMN term_factors.in_divisor IS 'Whether it stands below the line';

CREATE TABLE library (id INTEGER NOT NULL, text VARCHAR NOT NULL, refs INTEGER NOT NULL);
COMMENT ON TABLE library IS 'The terms that seeds are composed from; they are not on the map';
COMMENT ON COLUMN library.id IS 'From 0, with the builder''s own expressions last; what a seed''s entries list';
COMMENT ON COLUMN library.text IS 'Infix over the slots x0, x1 and x2, each of which takes any column';
COMMENT ON COLUMN library.refs IS 'Number of references to slots';

CREATE TABLE expression_terms (
    expression_id INTEGER NOT NULL,
    position TINYINT NOT NULL,
    term_id INTEGER NOT NULL
);
COMMENT ON TABLE expression_terms IS 'The terms that each expression adds up';
COMMENT ON COLUMN expression_terms.expression_id IS 'expressions.id';
COMMENT ON COLUMN expression_terms.position IS 'Place in the sum, from 0';
COMMENT ON COLUMN expression_terms.term_id IS 'terms.id';

CREATE TABLE neighbours (
    id INTEGER NOT NULL,
    rank TINYINT NOT NULL,
    neighbour_id INTEGER NOT NULL,
    correlation FLOAT NOT NULL
);
COMMENT ON TABLE neighbours IS 'The nearest-neighbour graph of the distinct phenotypes; in a large atlas, within each region';
COMMENT ON COLUMN neighbours.id IS 'An expressions.twin_id';
COMMENT ON COLUMN neighbours.rank IS '1 for the nearest';
COMMENT ON COLUMN neighbours.neighbour_id IS 'expressions.id of the neighbour';
COMMENT ON COLUMN neighbours.correlation IS 'Pearson correlation of the two phenotypes';

CREATE TABLE inputs (position INTEGER NOT NULL, point DOUBLE[{variables}] NOT NULL);
COMMENT ON TABLE inputs IS 'Where phenotypes are sampled';
COMMENT ON COLUMN inputs.position IS 'Index into a phenotype, from 1 as in SQL';
COMMENT ON COLUMN inputs.point IS 'The values of x0, x1, ...';

CREATE TABLE build (id VARCHAR NOT NULL, format_version INTEGER NOT NULL, settings VARCHAR NOT NULL);
COMMENT ON TABLE build IS 'One row about this atlas';
COMMENT ON COLUMN build.id IS 'The build id that every reply carries';
COMMENT ON COLUMN build.format_version IS 'Version of the stored format';
COMMENT ON COLUMN build.settings IS 'The settings of the build, as JSON';

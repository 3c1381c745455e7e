CREATE TABLE variables (position INTEGER NOT NULL, name VARCHAR NOT NULL);
COMMENT ON TABLE variables IS 'The columns of the table that this atlas was built for';
COMMENT ON COLUMN variables.position IS 'Index into inputs.point, from 1 as in SQL';
COMMENT ON COLUMN variables.name IS 'The name by which the texts of expressions call it';

CREATE TABLE scores (expression_id INTEGER NOT NULL, r2 DOUBLE NOT NULL);
COMMENT ON TABLE scores IS 'How well each expression fits the target that this atlas was built for';
COMMENT ON COLUMN scores.expression_id IS 'expressions.id';
COMMENT ON COLUMN scores.r2 IS 'Squared correlation with the target, on the inputs';

COMMENT ON TABLE expressions IS 'Models of the target, from poor to best, with fitted constants';
COMMENT ON COLUMN expressions.text IS 'Infix over the names in variables';
COMMENT ON COLUMN terms.text IS 'Infix over the names in variables; each expression is one term';
COMMENT ON COLUMN inputs.point IS 'A row of the table, without its target';

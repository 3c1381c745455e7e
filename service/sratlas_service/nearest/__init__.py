"""The nearest stored expressions: `hits` answers the query from one of two searches."""

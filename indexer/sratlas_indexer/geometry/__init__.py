"""What is made of the phenotypes: their graph, map, clusters and search cells."""

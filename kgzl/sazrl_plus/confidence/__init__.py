"""The confidence of a triple: of all triples with evidence like its own, the share in the graph."""

"""The data sets that have a name, and where each comes from."""

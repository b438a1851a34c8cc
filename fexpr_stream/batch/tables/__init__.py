"""Records as the rows of CSV, Parquet, JSON Lines and DataFrames."""

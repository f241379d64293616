"""The platforms' JSON records. Nothing here imports Polars, so worker processes start at once."""

"""Spread rates: what an audience is worth, the study of de França et al., and simulation."""

"""Learning a model from footage."""

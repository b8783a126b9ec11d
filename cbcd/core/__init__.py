"""Records, settings, errors and the model: what every other layer shares."""

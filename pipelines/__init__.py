"""Short recipes that the Makefile calls."""

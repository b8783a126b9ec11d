"""Joins media, detectors, fusion and the store, and spreads the work."""

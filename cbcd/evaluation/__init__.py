"""Scoring results against a truth table, by the rules of TRECVID and of the Video Similarity Challenge."""

"""Picture and sound edits, generated footage, and the builder of query sets."""

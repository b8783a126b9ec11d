"""Find which parts of a video are copied from a collection, and from where."""

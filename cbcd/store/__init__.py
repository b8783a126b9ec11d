"""The index on disk: a SQLite catalogue and immutable segments. It knows arrays, not modalities."""

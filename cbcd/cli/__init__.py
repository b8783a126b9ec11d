"""The commands: a thin layer over the Python API."""

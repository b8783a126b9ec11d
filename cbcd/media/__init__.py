"""The one place that reads or writes a media file."""

"""What cbcd refuses to read. Each limit lies above what cameras, recorders and archives produce."""

MAX_PIXELS = 8192 * 8192
"""Pixels in a frame: twice those of 8K video."""

MAX_SECONDS = 72 * 3600
"""Length of a file. A stream has no limit."""

TOO_LONG = f"longer than the limit of {MAX_SECONDS // 3600} hours"

MAX_SOUND_TRACKS = 32
"""Broadcast masters carry up to 16 or 24 mono tracks."""

MAX_STREAMS = 256
"""Tracks of every kind, subtitles and attached fonts included."""

MAX_SAMPLE_RATE = 3_100_000
"""Samples a second: 512-fold DSD decodes to a little less."""

"""The errors that cbcd raises on purpose. Their text is meant for the user."""


class CbcdError(Exception):
    """Base of every expected failure."""


class UsageError(CbcdError):
    """The request is wrong: a setting, an argument, a table or a folder of the wrong kind."""


class MediaError(CbcdError):
    """A picture or sound file can't be read or written."""


class StoreError(CbcdError):
    """An index can't be opened or written."""


class DamagedIndexError(StoreError):
    """An index no longer holds what was committed to it."""


def cause_of(error: Exception) -> str:
    """The reason in an error of FFmpeg or of the system, without its number and file name."""
    reason = str(getattr(error, "strerror", None) or error)
    return reason[:1].lower() + reason[1:]

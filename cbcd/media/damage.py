"""Noticing that a read was partial."""


class Damage:
    """Keeps the first cause that made a read partial."""

    def __init__(self) -> None:
        self.cause = ""

    def note(self, cause: str) -> None:
        self.cause = self.cause or cause

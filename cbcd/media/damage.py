"""Noticing that a read was partial."""

import os
import re
from typing import BinaryIO

TRUNCATED = "the file is truncated"

_HEAD_BYTES = 512
_SLACK_BYTES = 16
"""Some writers count a header or a padding byte too many."""

_UNKNOWN_RIFF_SIZE = 0x7FFF0000
"""Writers that can't seek back leave a size from here up."""

_MAX_OGG_PAGE = 65_307


class Damage:
    """Keeps the first cause that made a read partial."""

    def __init__(self) -> None:
        self.cause = ""

    def note(self, cause: str) -> None:
        self.cause = self.cause or cause


def is_truncated(file: BinaryIO) -> bool:
    """Whether the file ends before its own structure does.

    FFmpeg takes most such ends for ordinary ones, and the stated duration is no test: whole files get it
    wrong too. Formats that are not known here betray a cut by a short last packet.
    """
    size = file.seek(0, os.SEEK_END)
    head = _read(file, 0, _HEAD_BYTES)
    if head[4:8] in (b"ftyp", b"moov", b"mdat", b"wide", b"free"):
        return _boxes_end(file, size) > size
    if head.startswith(b"OggS"):
        return _last_page_end(file, size) > size
    for packet, sync in (188, 0), (192, 4):
        if head[sync::packet] == b"GGG":
            return size % packet != 0
    return _stated_size(file, head) > size + _SLACK_BYTES


def _stated_size(file: BinaryIO, head: bytes) -> int:
    """The size in the header of a RIFF, AIFF, Matroska or MP3 file; 0 if there is none."""
    if head.startswith((b"RIFF", b"FORM")):
        stated = int.from_bytes(head[4:8], "little" if head.startswith(b"RIFF") else "big")
        return stated + 8 if stated < _UNKNOWN_RIFF_SIZE else 0
    if segment := re.match(rb"\x1a\x45\xdf\xa3.*?\x18\x53\x80\x67([^\0])", head, re.DOTALL):
        width = 9 - segment[1][0].bit_length()
        end, unknown = segment.start(1) + width, (1 << 7 * width) - 1
        stated = int.from_bytes(head[end - width : end]) & unknown
        return 0 if stated == unknown else end + stated
    tag = 0
    if head.startswith(b"ID3"):
        tag = 10 + sum(byte << shift for byte, shift in zip(head[6:10], (21, 14, 7, 0), strict=False))
        head = _read(file, tag, _HEAD_BYTES)
    xing = re.match(rb"\xff.{12,37}(?:Xing|Info)\0\0\0[\x03\x07\x0f]....(....)", head, re.DOTALL)
    return int.from_bytes(xing[1]) if xing else tag


def _boxes_end(file: BinaryIO, size: int) -> int:
    """Where the last top-level box of an MP4 file ends. Phones append trailers that are no boxes."""
    position = 0
    while position < size:
        header = _read(file, position, 16)
        length = int.from_bytes(header[:4])
        if length == 1:
            length = int.from_bytes(header[8:])
        if length < 8 or (position + length > size and header[4:8] not in (b"mdat", b"moov", b"moof")):
            return size
        position += length
    return position


def _last_page_end(file: BinaryIO, size: int) -> int:
    start = max(0, size - _MAX_OGG_PAGE)
    tail = _read(file, start, _MAX_OGG_PAGE)
    page = tail.rfind(b"OggS\0")
    if page < 0:
        return size
    segments = int.from_bytes(tail[page + 26 : page + 27])
    return start + page + 27 + segments + sum(tail[page + 27 : page + 27 + segments])


def _read(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(position)
    return file.read(count)

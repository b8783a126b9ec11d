"""Entering a file in which a seek by time is not exact, such as MPEG-TS, at the right time all the same.

A survey demuxes the file once, and notes at intervals a key frame and the state of the clock there. A later
read lands somewhat earlier, passes over packets until it meets that very one, and goes on with that clock.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, dropwhile, islice, takewhile
from pathlib import Path
from typing import Final

import av
from av import Packet
from av.container import InputContainer

from cbcd.core.errors import MediaError
from cbcd.media.clock import Clock
from cbcd.media.container import format_name, is_seekable, open_file, playable_streams
from cbcd.media.damage import Damage
from cbcd.media.limits import MAX_SECONDS, TOO_LONG
from cbcd.media.packets import PREROLL, Packets, demux, file_clock, persist, run_up

_BY_BYTE = {"mpegts", "mpeg", "flv", "live_flv", "ogg", "asf", "ivf"}
_BY_TIME = {"matroska", "dv"}
"""How a read lands. Raw streams such as MP3 have no timestamps by which to know a packet again."""

_WARM_UP = 2.0
"""Seconds between the landing and the key frame. FFmpeg's parsers need some packets to find their step."""

_MOST_PASSED = 20_000
"""Packets within which the key frame must come: minutes of them."""

_NEW_HEADER: Final = "new_extradata"

Identity = tuple[int, int | None, int, int | None, int | None]


@dataclass(frozen=True)
class Bookmark:
    """``landing`` is in bytes or microseconds. ``headers`` are the codecs' that replaced their first ones."""

    landing: int
    packet: Identity
    clock: Clock
    headers: dict[int, bytes]


def takes_bookmarks(container: InputContainer) -> bool:
    return format_name(container) in _BY_BYTE | _BY_TIME and not is_seekable(container)


def survey(path: Path, every: int, advance: Callable[[], None]) -> tuple[float, dict[int, Bookmark]]:
    """The true length of a file, and a bookmark for those multiples of ``every`` seconds that can have one.

    ``advance`` is called as the work goes on. A file that takes no bookmarks is not read, and has length 0.
    """
    with open_file(path, Damage()) as container:
        if not takes_bookmarks(container):
            return 0.0, {}
        seconds, bookmarks = _note_bookmarks(container, every, advance)

    def holds(start: int) -> bool:
        advance()
        with open_file(path, Damage()) as again:
            return _land(again, bookmarks[start]) is not None

    return seconds, {start: bookmarks[start] for start in takewhile(holds, bookmarks)}


def packets_from(container: InputContainer, bookmark: Bookmark, start: float, damage: Damage) -> Packets:
    """The packets that are needed to play from ``start``, as a read from the beginning would time them."""
    if (first := _land(container, bookmark)) is None:
        raise MediaError("it changed while it was being read")
    for index, header in bookmark.headers.items():
        if codec := container.streams[index].codec_context:
            codec.extradata = header
    clock = copy.deepcopy(bookmark.clock)
    packets = chain([first], persist(container, playable_streams(container), damage))
    yield from run_up(((clock.place(packet), packet) for packet in packets), start - PREROLL)


def _note_bookmarks(
    container: InputContainer, every: int, advance: Callable[[], None]
) -> tuple[float, dict[int, Bookmark]]:
    streams, by_time = playable_streams(container), format_name(container) in _BY_TIME
    if not streams:
        return 0.0, {}
    picture = streams[0].index if streams[0].type == "video" else None
    clock = file_clock(container, streams)
    bookmarks: dict[int, Bookmark] = {}
    headers: dict[int, bytes] = {}
    latest, landing, position, due, start = None, None, 0, 0.0, every
    for packet in persist(container, streams, Damage()):
        position = packet.pos or position
        if packet.has_sidedata(_NEW_HEADER):
            headers = headers | {packet.stream_index: bytes(packet.get_sidedata(_NEW_HEADER))}
        candidate = None
        if clock.head >= due and (picture is None or (packet.stream_index == picture and packet.is_keyframe)):
            if landing is not None:
                candidate = Bookmark(landing, _identity(packet), copy.deepcopy(clock), headers)
            landing = int(_shown(packet) * av.time_base) if by_time else position
            due = clock.head + _WARM_UP
        time = clock.place(packet)
        while time > start - PREROLL:
            advance()
            if latest is not None:
                bookmarks[start] = latest
            latest, candidate, start = None, None, start + every
            if time > MAX_SECONDS:
                raise MediaError(TOO_LONG)
        if candidate is not None and _shown(packet) <= start - PREROLL:
            latest = candidate
    return clock.head, bookmarks


def _land(container: InputContainer, bookmark: Bookmark) -> Packet | None:
    """Read up to the bookmarked packet, and return it, if it is there."""
    try:
        container.seek(bookmark.landing, unsupported_byte_offset=format_name(container) in _BY_BYTE)
        packets = islice(demux(container, playable_streams(container)), _MOST_PASSED)
        return next(dropwhile(lambda packet: _identity(packet) != bookmark.packet, packets), None)
    except (av.FFmpegError, OSError):
        return None


def _identity(packet: Packet) -> Identity:
    return packet.stream_index, packet.pos, packet.size, packet.pts, packet.dts


def _shown(packet: Packet) -> float:
    return (packet.pts or 0) * float(packet.time_base or 0)

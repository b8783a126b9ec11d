"""Reading a live stream, from standard input or from an address that the user names."""

import errno
import io
import logging
import select
import ssl
import sys
import time
import warnings
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

import av
from av import Packet
from av.container import InputContainer
from av.stream import Stream

from cbcd.core.errors import MediaError, UsageError, cause_of
from cbcd.media.clock import BROADCAST, Clock, origin
from cbcd.media.container import FORMATS, declared_seconds, format_name, open_input
from cbcd.media.damage import Damage
from cbcd.media.feed import Feed
from cbcd.media.packets import demux
from cbcd.media.playback import Output, Playback
from cbcd.media.read import ChunkReader

log = logging.getLogger("cbcd")

PATIENCE = 2.0
"""Seconds of stream time that a chunk waits for a track. Multiplexers keep tracks within about one."""

TIMEOUT = 30.0
"""Seconds without data after which a connection counts as dropped. HLS segments last up to about ten."""

RETRY_WAITS = (0.0, 1.0, 2.0, 4.0, 8.0, 15.0, 30.0)
"""Seconds before each attempt to connect again. The count starts afresh once new packets have come."""

_ATTEMPTS_AFTER_CLOSE = 4
_QUIET_SECONDS = TIMEOUT / 2
"""A pipe that is silent for this long waits for its sender. A shorter pause is one between bursts."""

_SKIPS_PER_SIGN = 100
"""Packets that came before and are passed over, for each call of ``waiting``."""

_WEB = {
    "protocol_whitelist": "http,https,tcp,tls,crypto,httpproxy",
    "format_whitelist": f"{FORMATS},hls,webvtt",
    "seg_max_retry": "3",
}
_SCHEMES = {
    "http": _WEB,
    "https": _WEB,
    "rtsp": {"protocol_whitelist": "rtp,udp,tcp", "format_whitelist": "rtsp", "rtsp_flags": "prefer_tcp"},
    "udp": {"protocol_whitelist": "udp", "overrun_nonfatal": "1", "fifo_size": "200000"},
}
"""No list of protocols holds ``file``, so a remote playlist can't open one."""


@dataclass
class Position:
    """How many ``packets`` have been read of a stream whose first packet had this stamp and checksum."""

    opening: tuple[int | None, int] | None = None
    packets: int = 0


def check_source(source: str) -> None:
    if source != "-" and _scheme(source) not in _SCHEMES:
        raise UsageError("a stream is '-' for standard input, or an http, https, rtsp or udp address")
    if source == "-" and sys.stdin is None:
        raise UsageError("standard input is closed")


def read_stream(
    source: str | int,
    output: Output | None = None,
    *,
    position: Position | None = None,
    waiting: Callable[[], None] = lambda: None,
) -> ChunkReader:
    """Decode an open file's descriptor, or an http(s), HLS, RTSP or UDP address, a second at a time.

    Times count from the first packet and never jump. Iterating raises ``MediaError`` if the source can't be
    opened, or must be opened anew. Otherwise it ends with the stream; ``damage`` then says if it was lost
    rather than finished. Reading starts at ``position``, and moves it on. ``waiting`` is called at
    least every ``TIMEOUT`` seconds while the source sends nothing new.
    """
    return ChunkReader(
        partial(_play, source, output or Output(), position or Position(), waiting), 1, overlap=0
    )


class _Input(io.FileIO):
    """Unbuffered, so that a read returns what has come instead of waiting for a full block."""

    def __init__(self, descriptor: int, waiting: Callable[[], None]) -> None:
        super().__init__(descriptor, closefd=False)
        self._waiting = waiting
        if self.seekable():
            self.seek(0)

    def read(self, size: int | None = -1, /) -> bytes:
        while not select.select([self], [], [], _QUIET_SECONDS)[0]:
            self._waiting()
        return super().read(size)


def _scheme(source: str | int) -> str:
    return source.partition("://")[0] if isinstance(source, str) and "://" in source else ""


def _connect(source: str | int, waiting: Callable[[], None]) -> InputContainer:
    waiting()
    if isinstance(source, int):
        return open_input(_Input(source, waiting))
    options = dict(_SCHEMES[_scheme(source)], tls_verify="1")
    if authorities := ssl.get_default_verify_paths().cafile:
        options["ca_file"] = authorities
    with warnings.catch_warnings():  # Which options apply is known only once the server has answered.
        warnings.filterwarnings("ignore", "The demuxer did not use")
        return open_input(source, options, TIMEOUT)


@contextmanager
def _play(
    source: str | int, output: Output, position: Position, waiting: Callable[[], None], damage: Damage
) -> Iterator[Playback]:
    try:
        container = _connect(source, waiting)
    except (av.FFmpegError, OSError) as error:
        raise MediaError(f"the stream can't be opened ({cause_of(error)})") from error
    with container:
        if not (streams := output.streams(container)):
            wanted = ["picture"] * output.picture + ["sound"] * (output.sound_tracks != 0)
            raise MediaError(f"the stream has no {' or '.join(wanted)} to search")
        clock = Clock(None if position.packets else origin(container), streams, BROADCAST)
        connections = _Connections(source, output, streams, position, waiting)
        with closing(connections.packets(container)) as packets:
            timed = ((clock.place(packet), packet) for packet in packets)
            # Damaged frames are ordinary in a stream, and must not hide that it was lost.
            yield Playback(streams, Feed(timed, PATIENCE), Damage(), output, start=0)
    if connections.needs_opening:
        raise MediaError(connections.failure)
    if connections.failure:
        damage.note(f"the stream was lost ({connections.failure})")


class _Connections:
    """Joins the connections to one source into one run of packets, for the decoders of the first.

    A server that closes without having stated a length may have finished or failed, so it is tried a few
    times more. A stream that is sent again from its start is resumed where it broke off, and has finished
    if that brings nothing new. The source ``needs_opening`` anew if it comes back with other tracks, and
    after a ``failure`` of UDP, whose port the first connection holds.
    """

    def __init__(
        self,
        source: str | int,
        output: Output,
        streams: list[Stream],
        position: Position,
        waiting: Callable[[], None],
    ) -> None:
        self._source, self._output, self._streams = source, output, streams
        self._position, self._waiting = position, waiting
        self._attempts = 0
        self.failure = ""
        self._finished = self.needs_opening = False

    def packets(self, first: InputContainer) -> Generator[Packet, None, None]:
        yield from self._receive(first)
        while not self._finished and self._attempts < len(waits := self._waits()):
            if self.failure:
                now = time.strftime("%Y-%m-%d %H:%M:%S %Z")
                log.warning("The stream was interrupted (%s). Connecting again at %s.", self.failure, now)
            self._waiting()
            time.sleep(waits[self._attempts])
            self._attempts += 1
            try:
                container = _connect(self._source, self._waiting)
            except (av.FFmpegError, OSError):
                continue
            with container:
                if not self.failure and declared_seconds(container):
                    return  # A live playlist has become a recording.
                yield from self._receive(container)

    def _waits(self) -> tuple[float, ...]:
        return RETRY_WAITS if self.failure else RETRY_WAITS[:_ATTEMPTS_AFTER_CLOSE]

    def _receive(self, container: InputContainer) -> Iterator[Packet]:
        """The packets of one connection that are new."""
        streams = self._output.streams(container)
        if [_kind(stream) for stream in streams] != [_kind(stream) for stream in self._streams]:
            self.failure = "its tracks have changed"
            self._finished = self.needs_opening = True
            return
        original = {new.index: old for new, old in zip(streams, self._streams, strict=True)}
        sized = format_name(container) not in ("hls", "rtsp") and bool(container.size)
        try:
            for packet in self._unseen(demux(container, streams)):
                packet.stream = original[packet.stream_index]
                self._position.packets += 1
                self._attempts = 0
                yield packet
            self.failure = ""
        except av.ExitError:
            self.failure = f"no data for {TIMEOUT:g} s"
        except (av.FFmpegError, OSError) as error:
            closed = error.errno == errno.EIO and not sized
            self.failure = "" if closed else cause_of(error)
        complete = sized or declared_seconds(container) is not None or self._attempts > 0
        self._finished = _scheme(self._source) in ("", "udp") or (complete and not self.failure)
        self.needs_opening = _scheme(self._source) == "udp" and bool(self.failure)

    def _unseen(self, packets: Iterator[Packet]) -> Iterator[Packet]:
        first = next(packets, None)
        if first is None:
            return
        opening = (first.pts, zlib.crc32(bytes(first)))
        if opening != self._position.opening:
            self._position.opening, self._position.packets = opening, 0
        packets = chain([first], packets)
        for _ in islice(packets, 0, self._position.packets, _SKIPS_PER_SIGN):
            self._waiting()
        yield from packets


def _kind(stream: Stream) -> tuple[str, float]:
    return stream.codec_context.name if stream.codec_context else "", float(stream.time_base or 1)

"""Reading a live stream, from standard input or from an address that the user names."""

import errno
import logging
import ssl
import sys
import time
import warnings
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import chain, islice

import av
from av import Packet
from av.container import InputContainer
from av.stream import Stream

from cbcd.core.errors import MediaError, UsageError
from cbcd.media.clock import BROADCAST, Clock
from cbcd.media.container import FORMATS, cause, declared_seconds, format_name, open_input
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


def read_stream(source: str, *, seconds: int = 1, picture: bool = True, sound: bool = True) -> ChunkReader:
    """Decode ``source``, which is ``-`` or an http(s), HLS, RTSP or UDP address, in chunks without overlap.

    Times count from the first packet and never jump. Iterating raises ``MediaError`` if the source can't be
    opened, and ends with the stream; ``damage`` then says if it was lost rather than finished.
    """
    if source != "-" and _scheme(source) not in _SCHEMES:
        raise UsageError("a stream is '-' for standard input, or an http, https, rtsp or udp address")
    output = Output(picture=picture, sound_tracks=None if sound else 0)
    return ChunkReader(partial(_play, source, output), seconds, overlap=0)


def _scheme(source: str) -> str:
    return source.partition("://")[0] if "://" in source else ""


def _connect(source: str) -> InputContainer:
    if source == "-":
        # Unbuffered, so that a read returns what has come instead of waiting for a full block.
        return open_input(open(sys.stdin.fileno(), "rb", buffering=0, closefd=False))
    options = dict(_SCHEMES[_scheme(source)], tls_verify="1")
    if authorities := ssl.get_default_verify_paths().cafile:
        options["ca_file"] = authorities
    with warnings.catch_warnings():  # Which options apply is known only once the server has answered.
        warnings.filterwarnings("ignore", "The demuxer did not use")
        return open_input(source, options, TIMEOUT)


@contextmanager
def _play(source: str, output: Output, damage: Damage) -> Iterator[Playback]:
    try:
        container = _connect(source)
    except (av.FFmpegError, OSError) as error:
        raise MediaError(f"the stream can't be opened ({cause(error)})") from error
    with container:
        streams = output.streams(container)
        clock = Clock(container, streams, BROADCAST)
        with closing(_Connections(source, output, damage, streams).packets(container)) as packets:
            timed = ((clock.place(packet), packet) for packet in packets)
            # Damaged frames are ordinary in a stream, and must not hide that it was lost.
            yield Playback(streams, Feed(timed, PATIENCE), Damage(), output, start=0)


class _Connections:
    """Joins the connections to one source into one run of packets, for the decoders of the first.

    A server that closes without having stated a length may have finished or failed, so it is tried a few
    times more. A stream that is sent again from its start is resumed where it broke off, and has finished
    if that brings nothing new.
    """

    def __init__(self, source: str, output: Output, damage: Damage, streams: list[Stream]) -> None:
        self._source, self._output, self._damage, self._streams = source, output, damage, streams
        self._opening: tuple[int | None, bytes] | None = None
        self._delivered = 0
        self._attempts = 0
        self._failure = ""
        self._finished = False

    def packets(self, first: InputContainer) -> Generator[Packet, None, None]:
        yield from self._receive(first)
        while not self._finished and self._attempts < len(waits := self._waits()):
            if self._failure:
                log.warning("The stream was interrupted (%s). Connecting again.", self._failure)
            time.sleep(waits[self._attempts])
            self._attempts += 1
            try:
                container = _connect(self._source)
            except (av.FFmpegError, OSError):
                continue
            with container:
                if not self._failure and declared_seconds(container):
                    return  # A live playlist has become a recording.
                yield from self._receive(container)
        if self._failure:
            self._damage.note(f"the stream was lost ({self._failure})")

    def _waits(self) -> tuple[float, ...]:
        return RETRY_WAITS if self._failure else RETRY_WAITS[:_ATTEMPTS_AFTER_CLOSE]

    def _receive(self, container: InputContainer) -> Iterator[Packet]:
        """The packets of one connection that are new."""
        streams = self._output.streams(container)
        if [_kind(stream) for stream in streams] != [_kind(stream) for stream in self._streams]:
            self._failure = "its tracks have changed"
            return
        original = {new.index: old for new, old in zip(streams, self._streams, strict=True)}
        sized = format_name(container) not in ("hls", "rtsp") and bool(container.size)
        try:
            for packet in self._unseen(demux(container, streams)):
                packet.stream = original[packet.stream_index]
                self._delivered += 1
                self._attempts = 0
                yield packet
            self._failure = ""
        except av.ExitError:
            self._failure = f"no data for {TIMEOUT:g} s"
        except (av.FFmpegError, OSError) as error:
            closed = error.errno == errno.EIO and not sized
            self._failure = "" if closed else cause(error)
        complete = sized or declared_seconds(container) is not None or self._attempts > 0
        self._finished = _scheme(self._source) in ("", "udp") or (complete and not self._failure)

    def _unseen(self, packets: Iterator[Packet]) -> Iterator[Packet]:
        first = next(packets, None)
        if first is None:
            return iter(())
        opening = (first.pts, bytes(first))
        if opening != self._opening:
            self._opening, self._delivered = opening, 0
        return islice(chain([first], packets), self._delivered, None)


def _kind(stream: Stream) -> tuple[str, float]:
    return stream.codec_context.name, float(stream.time_base or 1)

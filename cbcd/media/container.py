"""Opening a file so that it can reach nothing else, and choosing the tracks that a player would use."""

import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import av
from av.audio.stream import AudioStream
from av.container import Container, Flags, InputContainer
from av.stream import Disposition, Stream
from av.video.stream import VideoStream

from cbcd.core.errors import MediaError, cause_of
from cbcd.media.damage import TRUNCATED, Damage, is_truncated
from cbcd.media.limits import MAX_PIXELS, MAX_SECONDS, MAX_SOUND_TRACKS, MAX_STREAMS, TOO_LONG

FORMATS = (
    "mov,matroska,avi,flv,live_flv,mpegts,mpeg,asf,ogg,mxf,gxf,dv,nut,rm,wtv,ivf,swf,dhav,nsv,gif,apng,"
    "yuv4mpegpipe,h264,hevc,vvc,mpegvideo,m4v,h263,obu,av1,vc1,dnxhd,mjpeg,"
    "mp3,aac,loas,ac3,eac3,dts,dtshd,truehd,flac,wav,w64,aiff,caf,au,amr,ape,wv,tta,tak,mpc,mpc8,dsf,oma,voc"
)
"""FFmpeg's demuxers for formats that hold their own media. Playlists and scripts name other files."""

_INDEXED = {"mov", "matroska", "avi", "mxf", "wav", "w64", "aiff", "flac"}
_NOT_FOOTAGE = Disposition.attached_pic | Disposition.timed_thumbnails
_CONFINED = {"protocol_whitelist": "none", "format_whitelist": FORMATS, "max_streams": str(MAX_STREAMS)}
_LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
"""PyAV 18 fails on tags that are not UTF-8 unless it is told otherwise. Later versions lack the option."""

_UNREADABLE = "damaged, or not a file that holds its own video or sound"


@contextmanager
def open_file(path: Path, damage: Damage) -> Iterator[InputContainer]:
    """Open ``path`` for demuxing, or raise ``MediaError`` with the cause.

    FFmpeg gets a file object and no protocol, so neither the name nor the content can lead it elsewhere.
    """
    with ExitStack() as stack:
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise MediaError("not a regular file")
            if not status.st_size:
                raise MediaError("the file is empty")
            file = stack.enter_context(path.open("rb", buffering=0))
            if is_truncated(file):
                damage.note(TRUNCATED)
            file.seek(0)
        except OSError as error:
            raise MediaError(cause_of(error)) from error
        try:
            container = stack.enter_context(open_input(file))
        except (av.FFmpegError, OSError) as error:
            raise MediaError(damage.cause or f"{_UNREADABLE} ({cause_of(error)})") from error
        if (declared_seconds(container) or 0) > MAX_SECONDS and not may_jump(container):
            raise MediaError(TOO_LONG)
        yield container


def open_input(
    source: Any, options: dict[str, str] | None = None, timeout: float | None = None
) -> InputContainer:
    """Open a file object, or an address with the ``options`` that allow its protocols."""
    container = av.open(
        source,
        "r",
        container_options=_CONFINED | (options or {}),
        options={"max_pixels": str(MAX_PIXELS)},
        timeout=timeout,
        **_LENIENT_TAGS,
    )
    # PyAV has missing timestamps guessed from later ones, which goes wrong across a jump.
    container.flags &= ~Flags.gen_pts.value
    return container


def picture_stream(container: InputContainer) -> VideoStream | None:
    """The picture track that plays by default, the largest of several, and never cover art."""
    streams = [s for s in container.streams.video if s.codec_context and not s.disposition & _NOT_FOOTAGE]
    if not streams:
        return None
    stream = max(streams, key=lambda s: (bool(s.disposition & Disposition.default), _pixels(s)))
    if _pixels(stream) > MAX_PIXELS:
        raise MediaError(f"frames of {_pixels(stream):,} pixels are over the limit of {MAX_PIXELS:,}")
    return stream


def _pixels(stream: VideoStream) -> int:
    return stream.codec_context.width * stream.codec_context.height


def square_size(stream: VideoStream) -> tuple[float, float]:
    """Width and height in square pixels, before any turn. The container's aspect overrides the codec's."""
    aspect = stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1
    return stream.codec_context.width * float(aspect), stream.codec_context.height


def sound_streams(container: InputContainer) -> list[AudioStream]:
    """Every sound track that there is a decoder for, in the file's order."""
    streams = [stream for stream in container.streams.audio if stream.codec_context]
    if len(streams) > MAX_SOUND_TRACKS:
        raise MediaError(f"{len(streams)} sound tracks are over the limit of {MAX_SOUND_TRACKS}")
    return streams


def playable_streams(container: InputContainer) -> list[Stream]:
    """The picture track, if there is one, and then the sound tracks."""
    picture = picture_stream(container)
    return [*([picture] if picture else []), *sound_streams(container)]


def format_name(container: Container) -> str:
    """The demuxer's short name, as in ``FORMATS``."""
    return container.format.name.partition(",")[0]


def declared_seconds(container: InputContainer) -> float | None:
    """The length that the file states, which may be wrong."""
    return container.duration / av.time_base if container.duration and container.duration > 0 else None


def may_jump(container: InputContainer) -> bool:
    """Whether the format lets timestamps start afresh, as broadcast and joined recordings do."""
    flags = av.format.Flags
    return flags.ts_discont in flags(container.format.flags) or "flv" in format_name(container)


def is_seekable(container: InputContainer) -> bool:
    """Whether a seek arrives at the same times as reading from the start."""
    return format_name(container) in _INDEXED and declared_seconds(container) is not None

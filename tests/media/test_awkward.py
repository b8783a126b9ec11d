"""Real files, against a plain decode through FFmpeg's own filters."""

import av
import numpy as np
import pytest

from cbcd.core.timeline import SAMPLE_RATE
from cbcd.media.read import read_chunks
from cbcd.media.scan import find_media

# Seconds, frame size as shown, and sound tracks.
FILES = {
    "anamorphic_2x1.mp4": (5.0, (320, 90), 0),
    "animated.gif": (0.82, (320, 240), 0),
    "audio_51.mp4": (5.31, (320, 180), 1),
    "audio_cover_art.mp3": (2.7, None, 1),
    "audio_only_two_tracks.mp4": (5.01, None, 2),
    "delayed_start.mp4": (0.96, (320, 213), 0),
    "edit_list.mp4": (9.0, (320, 180), 1),
    "editlist_bframes_444.mp4": (12.0, (320, 262), 0),
    "hdr10_av1.mp4": (4.24, (180, 320), 1),
    "interlaced_avchd.mts": (0.54, (320, 180), 1),
    "mediarecorder_chrome.webm": (50.8, (320, 240), 1),
    "no_initial_keyframe.ts": (2.65, (320, 180), 1),
    "phone.3gp": (4.93, (320, 262), 1),
    "phone_hlg_editlist.mp4": (2.55, (180, 320), 1),
    "resolution_change.ts": (20.86, (320, 180), 1),
    "rotate90.mp4": (10.01, (136, 320), 1),
    "sorenson.flv": (5.56, (320, 240), 1),
    "start_at_10s.mp4": (4.0, (320, 180), 0),
    "theora.ogv": (5.55, (320, 183), 1),
    "three_video_three_audio.mp4": (14.0, (320, 133), 3),
    "vfr_dropped.mp4": (9.97, (320, 136), 0),
    "vfr_screencast.mp4": (27.08, (320, 240), 1),
    "video_plus_cover.mp4": (10.01, (320, 180), 1),
    "vp9_10bit.webm": (3.0, (320, 180), 0),
    "yuv444_seek.mp4": (14.0, (320, 180), 1),
}


def plain_pictures(path, size, until):
    """Time and grey picture of each frame of the largest moving track."""
    with av.open(path) as container:
        stream = max(
            (s for s in container.streams.video if s.average_rate), key=lambda s: s.codec_context.width
        )
        for frame in container.decode(stream):
            time = frame.time - container.start_time / av.time_base
            if time > until:
                return
            turns = round(frame.rotation / 90)
            width, height = size[::-1] if turns % 2 else size
            yield time, np.rot90(frame.to_ndarray(width=width, height=height, format="gray"), turns)


def likeness(first, second):
    """Correlation, which a tone curve hardly changes. Flat pictures are alike if their levels are."""
    if np.abs(first.astype(int) - second).mean() < 2:
        return 1.0
    return np.corrcoef(first.ravel(), second.ravel())[0, 1] if first.std() and second.std() else 0.0


def test_the_folder_is_found_whole(shared):
    found = find_media([shared / "awkward"])
    assert ([file.id for file in found.files], found.passed_over) == (sorted(FILES), 1)


@pytest.mark.parametrize("name", FILES)
def test_a_real_file_reads_as_a_player_shows_it(shared, name):
    seconds, size, tracks = FILES[name]
    reader = read_chunks(shared / "awkward" / name, seconds=60, overlap=0)
    (chunk,) = reader
    assert (reader.damage, len(chunk.sounds)) == ("", tracks)
    assert chunk.seconds == pytest.approx(seconds, abs=0.2)
    assert all(len(sound) > 0.9 * seconds * SAMPLE_RATE for sound in chunk.sounds)
    if size is None:
        assert len(chunk.frames) == 0
        return
    assert chunk.frames.shape[1:] == size[::-1]
    times, pictures = zip(*plain_pictures(shared / "awkward" / name, size, until=2.7), strict=True)
    steps = range(int(np.ceil(times[0] * 10)), min(26, len(chunk.frames)))
    assert len(steps) > 0
    for step in steps:
        first, last = np.searchsorted(times, [step / 10 - 0.05, step / 10 + 0.05], side="right")
        near = pictures[max(first - 1, 0) : last]
        assert max(likeness(chunk.frames[step], picture) for picture in near) > 0.95

"""Generated sound files and an index of them, for tests that need real workers but no costly picture."""

import io
import wave

import numpy as np
import pytest
from scipy.signal import resample_poly

from cbcd import Index
from cbcd.edits import synthetic
from tests.media.clips import Recording

RATE = 10_000
LENGTHS = {"first.wav": 20, "second.wav": 20, "long.wav": 370}


def write_wav(path, sound):
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((np.clip(sound, -1, 1) * 32_000).astype("<i2").tobytes())
    return path


def radio(*pieces, **options):
    """The sounds, one after the other, as MPEG-TS."""
    sound = resample_poly(np.concatenate(pieces), 16_000, RATE)
    with Recording(file := io.BytesIO(), format="mpegts", **options) as recording:
        recording.sound([(0, len(sound) / 16_000)], "mp2", samples=sound).codec_context.bit_rate = 96_000
    return file.getvalue()


class Recordings:
    """``references`` is indexed in ``index``. ``query`` has seconds 5 to 15 of first.wav."""

    def __init__(self, root):
        self.root, self.references, self.index = root, root / "references", root / "index"
        self.sounds = {
            name: synthetic.speech(seed, seconds, sample_rate=RATE)
            for seed, (name, seconds) in enumerate(LENGTHS.items())
        }
        for name, sound in self.sounds.items():
            write_wav(self.references / name, sound)
        self.query = write_wav(root / "query.wav", self.excerpt("first.wav", 5, 15))
        self.unrelated = write_wav(root / "unrelated.wav", synthetic.speech(99, 10, sample_rate=RATE))
        Index(self.index, modalities="audio", jobs=1).add(self.references)

    def excerpt(self, name, start, stop):
        return self.sounds[name][start * RATE : stop * RATE]


@pytest.fixture(scope="session")
def recordings(tmp_path_factory):
    return Recordings(tmp_path_factory.mktemp("recordings"))

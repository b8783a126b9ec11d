"""Sound edits by name: TRECVID's A1 to A7, and changes of speed. Sound is mono float32 in -1..1."""

import numpy as np

from cbcd.core.errors import UsageError
from cbcd.edits import synthetic
from cbcd.media.write import filter_sound, fit_length, recode_mp3

EDITS: dict[str, tuple[str, ...]] = {
    "A1": (),
    "A2": ("mp3",),
    "A3": ("mp3", "multiband"),
    "A4": ("band", "compand"),
    "A5": ("speech",),
    "A6": ("speech", "multiband"),
    "A7": ("band", "speech", "compand"),
}
"""The steps of each edit, in order."""

MP3_BIT_RATE = 32_000
BAND_HERTZ = (500, 3000)
SPEECH_GAIN = (0.6, 1.6)
"""Times the level at which the speech was recorded."""

_CURVE = ("-80/-80", "-55/-35", "-25/-18", "0/-9")
"""Decibels in and out: quiet passages rise by up to 20 dB, and loud ones fall."""
_BANDS = ((0.005, 0.1, 300), (0.003, 0.05, 900), (0.001, 0.025, 2200), (0.0005, 0.0125, 0))
"""Attack and decay in seconds, and the upper edge in hertz; 0 leaves the last band open."""
_FILTERS = {
    "band": (f"highpass=f={BAND_HERTZ[0]}", f"lowpass=f={BAND_HERTZ[1]}") * 2,
    "compand": (f"compand=attacks=0.005:decays=0.15:volume=-20:points={'|'.join(_CURVE)}",),
    "multiband": (
        "mcompand="
        + "|".join(f"{attack},{decay} 6 {','.join(_CURVE)} {top}" for attack, decay, top in _BANDS),
    ),
}


def edit_sound(
    sound: np.ndarray,
    name: str,
    *,
    rng: np.random.Generator,
    sample_rate: int,
    speech: np.ndarray | None = None,
) -> np.ndarray:
    """Apply one of `EDITS`. Length and timing stay.

    ``speech`` is what A5 to A7 mix in, repeated if it is short; without it a voice is generated.
    """
    if name not in EDITS:
        raise UsageError(f"no sound edit is called {name!r}; choose from {', '.join(EDITS)}")
    for step in EDITS[name]:
        if step == "mp3":
            sound = recode_mp3(sound, sample_rate=sample_rate, bit_rate=MP3_BIT_RATE)
        elif step == "speech":
            if speech is None:
                speech = synthetic.speech(
                    synthetic.fresh_seed(rng), len(sound) / sample_rate, sample_rate=sample_rate
                )
            sound = sound + rng.uniform(*SPEECH_GAIN) * np.resize(speech, len(sound))
        else:
            sound = fit_length(filter_sound(sound, *_FILTERS[step], sample_rate=sample_rate), len(sound))
        sound = sound / np.abs(sound).max(initial=1)
    return sound


def change_speed(sound: np.ndarray, speed: float, *, sample_rate: int, keep_pitch: bool) -> np.ndarray:
    """The sound played ``speed`` times as fast: stretched in time, or resampled as a tape would be."""
    if speed == 1:
        return sound
    if keep_pitch:
        changed = filter_sound(sound, f"atempo={speed}", sample_rate=sample_rate)
    else:
        changed = filter_sound(sound, sample_rate=round(sample_rate * speed), to_rate=sample_rate)
    return fit_length(changed, round(len(sound) / speed))

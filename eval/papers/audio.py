"""Uchida et al., section 4: their audio hash beside ours, on sound alone, over the reserved footage."""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cbcd.core.chunk import Chunk
from cbcd.core.model import PACKAGED
from cbcd.core.settings import Config, Settings, read_config
from cbcd.core.timeline import QUERY_CHUNK, REF_CHUNK, REF_OVERLAP, SAMPLE_RATE
from cbcd.detectors import load_detector
from cbcd.detectors.runs import best_run
from cbcd.edits.sound import EDITS, change_speed, edit_sound
from cbcd.media.read import probe, read_chunks
from cbcd.store.memory import collect
from eval.footage import clips
from eval.systems import PAPER
from eval.tables import markdown_table

PAPER_HASH = read_config(PAPER)["audio"]
_METHODS: dict[str, Config] = {
    "Paper's hash, votes": {"audio": PAPER_HASH, "verify": {"enabled": False}},
    "Our hash, votes": {"verify": {"enabled": False}},
    "Default, nats": {},
    "Held sound kept, nats": {"audio": {"skip_steady": False}},
}
_KINDS = (*EDITS, "2 s, clean", "speed, pitch changed", "speed, pitch kept")
_ROUNDS = 3
_RIGHT_SECONDS = 0.15
"""How near a candidate must come to the truth in the middle of the copy."""


@dataclass(frozen=True)
class Query:
    """The middle of ``sound`` is the reference's second ``middle``."""

    kind: str
    ref_id: str
    middle: float
    sound: np.ndarray


class Searcher:
    def __init__(self, config: Config, references: dict[str, list[Chunk]]) -> None:
        settings = Settings().with_config(config)
        self._detector, self._verified = load_detector("audio", PACKAGED, settings), settings.verify.enabled
        self.collection = collect(
            {name: list(map(self._detector.fingerprint, each)) for name, each in references.items()}
        )

    def scores(self, sound: np.ndarray, *, without: str = "") -> Iterator[tuple[str, float, float]]:
        """Each candidate's reference, its time there at the middle of the sound, and its score."""
        seconds, ids = len(sound) / SAMPLE_RATE, self.collection.ids
        collection = self.collection.without([ids.index(without)] if without in ids else [])
        findings = self._detector.search(
            Chunk(0, seconds, np.zeros((0, 1, 1), np.uint8), (sound,)), [], collection
        )
        for each in findings.candidates:
            score = each.score
            if self._verified and findings.compare_sound:
                trace = findings.compare_sound(each.ref, each.offset, each.speed, slack=0)
                score = best_run(trace.evidence)[0] if trace else 0
            yield ids[each.ref], each.offset + each.speed * seconds / 2, score


def run(footage: Path, out: Path) -> str:
    """Copies missed before the first false alarm. Unrelated queries are every clip, against the others."""
    references, others, speech = (_read(footage, pool) for pool in ("reference", "other", "speech"))
    queries = list(
        _queries(
            _joined(references), *(np.concatenate(list(_joined(pool).values())) for pool in (others, speech))
        )
    )
    most = QUERY_CHUNK * SAMPLE_RATE
    unrelated = [
        (name, sound[start : start + most])
        for name, sound in _joined(references | others | speech).items()
        for start in range(0, len(sound), most)
    ]
    columns = []
    for config in _METHODS.values():
        searcher, found, started = Searcher(config, references), defaultdict(list), time.process_time()
        false = max(
            (score for name, sound in unrelated for *_, score in searcher.scores(sound, without=name)),
            default=0,
        )
        cost = (time.process_time() - started) / sum(len(sound) for _, sound in unrelated) * SAMPLE_RATE
        for query in queries:
            right = (
                score
                for ref_id, middle, score in searcher.scores(query.sound)
                if ref_id == query.ref_id and abs(middle - query.middle) < _RIGHT_SECONDS
            )
            found[query.kind].append(max(right, default=0))
        cells = [
            f"{np.mean(np.less_equal(found[kind], false)):.1%} ({np.quantile(found[kind], 0.05):.0f})"
            for kind in _KINDS
        ]
        columns.append([*cells, f"{false:.0f}", f"{1000 * cost:.1f}"])
    names = [*_KINDS, "Best unrelated score", "Search, ms of CPU a second"]
    minutes = sum(chunk.seconds for chunks in references.values() for chunk in chunks) / 60
    return (
        f"Missed (5th percentile of the score), of {len(queries) // len(_KINDS)} copies a row, "
        f"from {len(references)} references of {minutes:.0f} minutes.\n\n"
    ) + markdown_table(["Edit", *_METHODS], zip(names, *columns, strict=True))


def _read(footage: Path, pool: str) -> dict[str, list[Chunk]]:
    return {
        path.name: list(read_chunks(path, seconds=REF_CHUNK, overlap=REF_OVERLAP, picture=False))
        for path in clips(footage, pool, "reserved")
        if probe(path).sound_tracks
    }


def _joined(pool: dict[str, list[Chunk]]) -> dict[str, np.ndarray]:
    return {
        name: np.concatenate([each.sounds[0][: REF_CHUNK * SAMPLE_RATE] for each in chunks])
        for name, chunks in pool.items()
    }


def _queries(references: dict[str, np.ndarray], filler: np.ndarray, speech: np.ndarray) -> Iterator[Query]:
    """Copies of 3 to 30 s, or all that a clip has, with 2 s of other sound on either side."""
    rng = np.random.default_rng(0)

    def excerpt(sound: np.ndarray, seconds: float) -> tuple[float, np.ndarray]:
        length = min(round(seconds * SAMPLE_RATE), len(sound))
        start = int(rng.integers(len(sound) - length + 1))
        return (start + length / 2) / SAMPLE_RATE, sound[start : start + length]

    for kind in _KINDS * _ROUNDS:
        for name, original in references.items():
            middle, sound = excerpt(original, 2 if kind.startswith("2 s") else 3 * 10 ** rng.random())
            if kind.startswith("speed"):
                speed = 1.25 ** rng.uniform(-1, 1)
                sound = change_speed(sound, speed, sample_rate=SAMPLE_RATE, keep_pitch=kind.endswith("kept"))
            sound = np.concatenate([excerpt(filler, 2)[1], sound, excerpt(filler, 2)[1]])
            if kind in EDITS:
                voice = excerpt(speech, len(sound) / SAMPLE_RATE)[1]
                sound = edit_sound(sound, kind, rng=rng, sample_rate=SAMPLE_RATE, speech=voice)
            yield Query(kind, name, middle, sound.astype(np.float32))

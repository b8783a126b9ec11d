"""Training a whole model. The same footage and seed give the same files, with any number of jobs."""

import logging
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from joblib import Parallel, cpu_count, delayed

from cbcd.core.errors import MediaError, UsageError
from cbcd.core.model import PACKAGED, load_part, save_part
from cbcd.core.timeline import FPS
from cbcd.core.work import Progress, check_jobs
from cbcd.detectors.vocabulary import faiss_threads
from cbcd.edits.sources import Source, survey
from cbcd.training.audio import train_audio
from cbcd.training.calibration import fit_calibration
from cbcd.training.descriptors import POINTS, Descriptors, sample_descriptors
from cbcd.training.examples import Gatherer
from cbcd.training.pictures import train_global, train_local
from cbcd.training.spb import train_spb

_DESCRIPTORS = 2_400_000
"""Keypoints to learn from: enough for 50,000 words and 256 codebooks, however much footage there is."""
_LEAST_FILES, _LEAST_SECONDS = 60, 30 * 60
"""What calibration needs. Less would hold too few lookalikes to learn caution from."""
_MOST_FILES = 300
_OTHER_EVERY = 4
"""One file in this many serves as footage that copies no reference."""
_FINGERPRINT_SHARE = 0.25

_log = logging.getLogger("cbcd")


def train(
    paths: Sequence[Path],
    out: Path,
    *,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> list[str]:
    """Write a model to the new folder ``out``, and return a message for each file that could not be used."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UsageError(f"{out} is not an empty folder; name a new one")
    if seed < 0:
        raise UsageError("the seed must be 0 or more")
    check_jobs(jobs)
    report = progress or (lambda done, total: None)
    sources, failures = survey(paths)
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".draft-", dir=out.parent) as work:
        draft = Path(work, "model")
        failures += train_fingerprints(
            sources, draft, seed=seed, jobs=jobs, progress=lambda a, b: report(_FINGERPRINT_SHARE * a / b, 1)
        )
        save_part(draft, "calibration", present := load_part(PACKAGED, "calibration"))
        # Query sets name a reference by its file name, so one file of each name is used.
        named = list({source.path.name: source for source in sources if source.has_picture}.values())
        if len(named) < _LEAST_FILES or sum(source.seconds for source in named) < _LEAST_SECONDS:
            _log.info(
                "The packaged calibration is kept: refitting needs %d files and %d minutes.",
                _LEAST_FILES,
                _LEAST_SECONDS // 60,
            )
        else:
            files = [
                named[at].path for at in np.random.default_rng(seed).permutation(len(named))[:_MOST_FILES]
            ]
            other = files[::_OTHER_EVERY]
            references = [file for file in files if file not in other]
            examples = Gatherer(draft, other, (), Path(work), seed, jobs).gather(
                references, lambda a, b: report(_FINGERPRINT_SHARE + (1 - _FINGERPRINT_SHARE) * a / b, 1)
            )
            save_part(draft, "calibration", fit_calibration(examples, present))
        draft.replace(out)
    return failures


def train_fingerprints(
    sources: Sequence[Source], out: Path, *, seed: int, jobs: int | None, progress: Progress
) -> list[str]:
    """Write the four detectors' parts. Returns a message for each file that could not be read."""
    pictured = [source for source in sources if source.has_picture]
    if not pictured:
        raise UsageError("no footage with a picture was found")
    share = _DESCRIPTORS / POINTS / FPS / sum(source.seconds for source in pictured)
    parallel = Parallel(jobs or -1, return_as="generator")
    outcomes = list(parallel(delayed(_sample)(s.path, share, (seed, n)) for n, s in enumerate(pictured)))
    failures = {
        s.path: outcome for s, outcome in zip(pictured, outcomes, strict=True) if isinstance(outcome, str)
    }
    descriptors = Descriptors.joined([outcome for outcome in outcomes if isinstance(outcome, Descriptors)])
    del outcomes
    readable = [source.path for source in sources if source.path not in failures]
    shown = [source.path for source in pictured if source.path not in failures]
    trainers = {
        "global": lambda: train_global(descriptors, seed=seed),
        "local": lambda: train_local(descriptors, seed=seed),
        "audio": lambda: train_audio(readable, seed=seed),
        "spb": lambda: train_spb(shown, seed=seed, jobs=jobs or cpu_count()),
    }
    for done, (part, trainer) in enumerate(trainers.items(), 1):
        progress(done, len(trainers) + 1)
        with faiss_threads(jobs or cpu_count()):
            save_part(out, part, trainer())
    return list(failures.values())


def _sample(path: Path, share: float, seed: tuple[int, int]) -> Descriptors | str:
    try:
        return sample_descriptors(path, share=share, seed=seed)
    except MediaError as error:
        return f"{path}: {error}"

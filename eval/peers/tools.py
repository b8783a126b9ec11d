"""Running the two peers' own programs to hash a file."""

import json
import resource
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cbcd.core.errors import MediaError
from cbcd.media.read import probe, read_clip
from cbcd.media.write import write_video
from eval.peers.voting import Hashes, Tolerance

_TIME_LIMIT = 3600


@dataclass(frozen=True)
class Vpdq:
    """Meta's PDQ hash of every reference frame. ``python`` is an interpreter that has ``vpdq``."""

    python: Path

    name = "vPDQ"
    copied = "picture"
    query_step = 0.2
    # On tuning queries, 64 bits missed fewer copies and placed them better than the usual 31.
    tolerance = Tolerance(bits=64, offset=0.5, span=query_step)
    least_quality = 50
    mirror_bit_rate = 3_000_000  # So high that writing the mirrored query is no further edit.

    def installed(self) -> bool:
        command = [str(self.python), "-c", "import vpdq"]
        return self.python.exists() and subprocess.run(command, capture_output=True).returncode == 0

    def reference(self, path: Path) -> Hashes:
        if not probe(path).has_picture:
            return Hashes(np.empty(0), np.empty((0, 32), np.uint8))
        answer = json.loads(_output(self.python, Path(__file__).with_name("vpdq_hash.py"), path.absolute()))
        frames = sorted(
            (time, code) for time, quality, code in answer["frames"] if quality >= self.least_quality
        )
        codes = np.frombuffer(bytes.fromhex("".join(code for _, code in frames)), np.uint8).reshape(-1, 32)
        return Hashes(np.array([time for time, _ in frames]), codes, answer["cpu_seconds"])

    def query(self, path: Path) -> list[Hashes]:
        """The query and its mirror image. Making the mirrored file is not counted in the cost."""
        if not (info := probe(path)).has_picture:
            return []
        frames = read_clip(path, fps=info.fps, side=max(info.width, info.height), sample_rate=8000).frames
        with tempfile.TemporaryDirectory() as folder:
            mirrored = Path(folder, "mirrored.mp4")
            write_video(mirrored, frames[:, :, ::-1], fps=info.fps, bit_rate=self.mirror_bit_rate)
            return [self._thinned(self.reference(file)) for file in (path, mirrored)]

    def _thinned(self, hashes: Hashes) -> Hashes:
        kept = np.unique(hashes.times // self.query_step, return_index=True)[1]
        return replace(hashes, times=hashes.times[kept], codes=hashes.codes[kept])


@dataclass(frozen=True)
class Chromaprint:
    """AcoustID's 32-bit chroma hashes, from ``fpcalc``."""

    name = "Chromaprint"
    copied = "sound"
    step = 1365 / 11025
    tolerance = Tolerance(bits=6, offset=2 * step, span=2.7)  # The best of 4 to 10 on tuning queries.

    def installed(self) -> bool:
        return shutil.which("fpcalc") is not None

    def reference(self, path: Path) -> Hashes:
        began, values = _child_seconds(), list[int]()
        if probe(path).sound_tracks:
            printed = _output("fpcalc", "-raw", "-json", "-length", "0", path.absolute())
            values = json.loads(printed)["fingerprint"] if printed else []
        codes = np.array(values, np.uint32)
        changing = np.flatnonzero(np.diff(codes, prepend=codes[:1]))  # Silence repeats one hash.
        return Hashes(
            changing * self.step, codes[changing].view(np.uint8).reshape(-1, 4), _child_seconds() - began
        )

    def query(self, path: Path) -> list[Hashes]:
        return [self.reference(path)]


Peer = Vpdq | Chromaprint


def _output(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=_TIME_LIMIT)
    # The status tells nothing: fpcalc 1.5 fails at every end of file, and for sound under 3 s.
    if not done.stdout and "Empty fingerprint" not in done.stderr:
        raise MediaError(f"{command[0]} failed on {command[-1]}: {done.stderr.strip()}")
    return done.stdout


def _child_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime

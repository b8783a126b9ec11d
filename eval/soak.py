"""Kill `cbcd index`, `remove` and `compact` for real, at random moments, and check the index after each kill.

    python -m eval.soak --kills 100

After a kill the index must verify, hold every video that was committed before and no half of one, and leave
no worker behind. The same command must then finish, and the index must equal one built without a kill.
"""

import argparse
import hashlib
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import psutil

import cbcd
from cbcd.core.fingerprints import PAGE_BITS
from cbcd.edits import synthetic
from cbcd.media.write import write_video
from cbcd.store.folder import IndexFolder
from cbcd.store.segment import Segment

CLIPS = 6
LONG_SECONDS = 400
"""Long enough to be split into spans."""

# The command line, but with a commit after every file, so that many kills land inside a commit or a merge.
_EAGER = "from cbcd.engine import adding; adding.COMMIT_SECONDS = 0; from cbcd.cli.app import main; main()"

Digests = dict[str, str]


def make_footage(folder: Path) -> None:
    folder.mkdir()
    for seed in range(CLIPS):
        write_video(folder / f"clip{seed}.mp4", *synthetic.footage(seed, 4, fps=10, size=(160, 90)), fps=10)
    write_video(folder / "long.m4a", None, synthetic.speech(CLIPS, LONG_SECONDS))


def digests(path: Path) -> Digests:
    """A hash of all postings and sequences of each video, whichever segments hold them."""
    folder = IndexFolder(path)
    if not folder.exists():
        return {}
    segments = [Segment.open(folder.segments / file.name, file.size) for file in folder.read().segments]
    collection = cbcd.Index(path).collection()
    hashes = [hashlib.sha256() for _ in collection.ids]
    for name in sorted({name for segment in segments for name in segment.posting_names}):
        parts = []
        for table in collection.tables(name):
            pages, ticks = np.divmod(table.positions, 2**PAGE_BITS)
            columns = (table.page_refs[pages], table.page_ticks[pages] + ticks, table.keys, table.payload)
            parts.append(np.column_stack(columns))
        rows = np.concatenate(parts)
        rows = rows[np.lexsort(rows.T)]
        for ref, digest in enumerate(hashes):
            digest.update(rows[rows[:, 0] == ref, 1:].tobytes())
    for name in sorted({name for segment in segments for name in segment.sequence_names}):
        for ref, digest in enumerate(hashes):
            for _, piece in collection.pieces(name, ref, 0, np.inf):
                digest.update(piece.tobytes())
    return {video_id: digest.hexdigest() for video_id, digest in zip(collection.ids, hashes, strict=True)}


def run_and_kill(arguments: list[str], index: Path, rng: random.Random) -> bool:
    """Kill the command soon after it has written a few files. False if it ended first."""
    changes, seen = rng.randint(1, 60 if arguments[0] == "index" else 4), set(index.rglob("*"))
    with subprocess.Popen([sys.executable, "-c", _EAGER, *arguments], stderr=subprocess.PIPE) as process:
        while changes > 0 and process.poll() is None:
            changes -= (now := set(index.rglob("*"))) != seen
            seen = now
            time.sleep(0.0005)
        if process.poll() is not None:
            return False
        workers = psutil.Process(process.pid).children()
        process.send_signal(rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT]))
        # Workers share its stderr, so this also waits for their end.
        check(b"Traceback" not in process.communicate(timeout=60)[1], "a kill printed a traceback")
    check(not any(map(_runs, psutil.wait_procs(workers, timeout=0.2)[1])), "a worker outlived its parent")
    return process.returncode != 0


def soak(root: Path, kills: int, seed: int) -> Counter[str]:
    rng, footage, path = random.Random(seed), root / "footage", root / "index"
    make_footage(footage)
    cbcd.Index(root / "clean").add(footage)
    whole, index = digests(root / "clean"), cbcd.Index(path)
    done: Counter[str] = Counter()

    def attempt(command: str, words: list[str], goal: Digests) -> None:
        before = digests(path)
        if run_and_kill([command, str(path), *words], path, rng):
            done[command] += 1
        after = digests(path)
        check(not IndexFolder(path).exists() or not index.verify(), f"damage after a killed {command}")
        check(after.items() <= whole.items(), f"half a video after a killed {command}")
        check(before.keys() & goal.keys() <= after.keys(), f"a video was lost to a killed {command}")
        if command != "remove" or after != goal:
            subprocess.run(
                [sys.executable, "-m", "cbcd", command, path, *words], check=True, capture_output=True
            )
        check(digests(path) == goal and not index.verify(), f"{command} did not finish the job")

    while done.total() < kills:
        if rng.random() < 0.3:
            shutil.rmtree(path, ignore_errors=True)
        attempt("index", [str(footage)], whole)
        unwanted = rng.sample(sorted(whole), 4)
        rest = {video_id: digest for video_id, digest in whole.items() if video_id not in unwanted}
        attempt("remove", unwanted, rest)
        attempt("compact", [], rest)
    return done


def check(condition: bool, failure: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {failure}")


def _runs(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        done = soak(Path(root), options.kills, options.seed)
    print(
        f"The index survived {done.total()} kills:", ", ".join(f"{n} in {name}" for name, n in done.items())
    )


if __name__ == "__main__":
    main()

"""The rows on starting up: one short query, the light commands, and the first run after installing."""

from collections.abc import Iterator

from eval.bench.figures import Figure, ratio
from eval.bench.inputs import SMALL
from eval.bench.rig import Rig
from eval.bench.usage import Usage, command, python, typical

HEAVY = ("numpy", "cv2", "faiss", "av", "numba")


def start(rig: Rig) -> Iterator[Figure]:
    index, clip = rig.filled(1), rig.inputs.montage(SMALL, 10)
    imports = typical(lambda: python("-c", f"import {', '.join(HEAVY)}"))
    query = typical(lambda: command("query", index, clip))
    work = f"One 10 s query from the shell: time to importing {', '.join(HEAVY)}"
    yield ratio(work, query.wall, imports.wall, most=4)
    for arguments in (["--help"], ["list", str(index)]):
        loaded = heavy_imports("-m", "cbcd", *arguments)
        yield Figure(f"`cbcd {arguments[0]}`: imports of those", len(loaded), "", ", ".join(loaded), most=0)


def first(rig: Rig) -> Iterator[Figure]:
    clip, kernels = rig.inputs.montage(SMALL, 10), {"NUMBA_CACHE_DIR": str(rig.fresh())}

    def index_and_query() -> list[Usage]:
        index = rig.fresh()
        return [python("-m", "cbcd", verb, index, clip, env=kernels) for verb in ("index", "query")]

    cold, warm = index_and_query(), index_and_query()
    extra = [before.wall - after.wall for before, after in zip(cold, warm, strict=True)]
    basis = f"index {extra[0]:.1f} s, query {extra[1]:.1f} s"
    yield Figure("First index and query: compiling", sum(extra), " s", basis, most=30)
    silent = sum("Compiling" not in run.messages for run in cold)
    yield Figure("First index and query: commands that don't say so", silent, "", most=0)


def heavy_imports(*arguments: str) -> list[str]:
    """Which of the large libraries an interpreter with these arguments imports."""
    lines = python("-X", "importtime", *arguments).messages.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    return [name for name in HEAVY if name in imported]

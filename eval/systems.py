"""The systems that are compared: cbcd under several settings, and its peers."""

import argparse
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cbcd import QueryFiles, UsageError
from cbcd.core.settings import Config
from eval.peers import search as peers
from eval.peers.tools import Chromaprint, Peer, Vpdq
from pipelines.experiment import Workplace, experiment

PAPER = Path(__file__).parents[1] / "configs" / "paper.toml"
_PICTURE = ("global", "local", "spb")


@dataclass(frozen=True)
class Ours:
    """cbcd as ``cbcd query --modalities`` runs it. ``copied`` is what a copy needs for it to be found."""

    name: str
    config: Config
    modalities: tuple[str, ...] = ()
    copied: str | None = None


System = Ours | Peer


def add_system_options(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument("--systems", default=default, help="default: %(default)s")
    parser.add_argument(
        "--vpdq-python", type=Path, default=Path("out/vpdq-venv/bin/python"), help="a Python that has vpdq"
    )


def chosen_systems(arguments: argparse.Namespace) -> list[System]:
    """Those named in ``--systems``, without the peers that are not installed."""
    config = arguments.config
    known: dict[str, System] = {
        "fused": Ours("fused", config),
        "picture": Ours("picture", config, _PICTURE, "picture"),
        "sound": Ours("sound", config, ("audio",), "sound"),
        **{name: Ours(name, config, (name,), "picture") for name in _PICTURE},
        "paper": Ours("paper", PAPER),
        "vpdq": Vpdq(arguments.vpdq_python),
        "chromaprint": Chromaprint(),
    }
    systems = []
    for name in arguments.systems.replace(",", " ").split():
        if name not in known:
            raise UsageError(f"no system is called {name!r}; choose from {', '.join(known)}")
        if isinstance(system := known[name], Ours) or system.installed():
            systems.append(system)
        else:
            logging.getLogger("cbcd").warning("%s is not installed, and is left out", system.name)
    return systems


def measure(system: System, refs: Path, queries: Sequence[QueryFiles], place: Workplace) -> peers.Measured:
    if not isinstance(system, Ours):
        return peers.search(system, refs, queries, place)
    subset = {"modalities": system.modalities} if system.modalities else None
    with experiment(refs, system.config, place) as indexed:
        run = indexed.judge(system.name, indexed.search(queries, subset), subset)
        index_cost = None if subset else indexed.index_meter.cost  # A subset searches the whole one's index.
        return peers.Measured(run, indexed.reference_hours, index_cost, indexed.search_meter(subset).cost)

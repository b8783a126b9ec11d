"""The rows that index files: small ones, HD, with SPB alone, and one long file."""

from collections.abc import Iterator

import cbcd
from eval.bench.figures import Figure, ratio
from eval.bench.inputs import HD, SMALL
from eval.bench.querying import query_cost
from eval.bench.rig import CORES, Rig, megabytes_an_hour, seconds_in
from eval.bench.usage import bare_decode, call, command, on_one_core

_HD_LAP, _LONG_LAP = 20, 120
"""Seconds that are encoded; a longer file repeats them."""

_PROPORTION = 1.1
"""Time counts as in proportion to length if a second of the long file costs at most this much more."""


def index(rig: Rig) -> Iterator[Figure]:
    bare, cli = rig.reference_decoding, rig.reference_indexing
    work = f"Index {seconds_in(rig.reference_index()) / 60:.0f} min of 320-pixel files"
    yield ratio(f"{work}, CLI: CPU to bare decode", cli.cpu, bare, most=3)
    api = call(lambda: cbcd.Index(rig.fresh(), jobs=CORES).add(rig.references))
    yield ratio(f"{work}, API: CPU to bare decode", api.cpu, bare, most=3)
    alone = on_one_core("index", rig.fresh(), *rig.references)
    yield ratio(f"{work}, CLI: one core to two", alone.wall, cli.wall, least=1.8)
    yield Figure("Index size, besides the model", megabytes_an_hour(rig.reference_index()), " MB/h", most=20)


def hd(rig: Rig) -> Iterator[Figure]:
    minutes = rig.sizes.hd_minutes
    for name, form in HD.items():
        film = rig.inputs.montage(form, _HD_LAP, times=60 * minutes // _HD_LAP)
        note = f"enlarged footage with grain, {film.stat().st_size * 8 / 60e6 / minutes:.1f} Mbit/s"
        work = f"Index {minutes} min of {name}{form.fps} H.264 with B-frames: CPU to bare decode"
        yield ratio(work, command("index", rig.fresh(), film).cpu, bare_decode([film]), most=1, note=note)


def spb(rig: Rig) -> Iterator[Figure]:
    cost = command("index", folder := rig.fresh(), *rig.references, "--modalities", "spb", "--jobs", CORES)
    yield ratio("Index with SPB alone: CPU to bare decode", cost.cpu, rig.reference_decoding, most=1.2)
    yield Figure("Index size with SPB alone", megabytes_an_hour(folder), " MB/h", most=1)
    yield query_cost(rig, "Query set with SPB alone", folder, most=1.2)[0]


def long(rig: Rig) -> Iterator[Figure]:
    less, more = rig.sizes.long_minutes
    films = [
        rig.inputs.montage(SMALL, _LONG_LAP, times=60 * minutes // _LONG_LAP) for minutes in (less, more)
    ]
    for verb, folders in (("index", [rig.fresh(), rig.fresh()]), ("query", [rig.filled(1)] * 2)):
        short = on_one_core(verb, folders[0], films[0])
        whole = command(verb, folders[1], films[1], "--jobs", CORES, memory=True)
        work = f"{verb.capitalize()} one file of {more} min at {SMALL.fps} fps"
        yield Figure(f"{work}: memory of all processes", whole.megabytes, " MB", most=1000)
        yield ratio(
            f"{work}: CPU a minute to that of {less} min",
            whole.cpu / more,
            short.cpu / less,
            most=_PROPORTION,
        )
        both = command(verb, rig.fresh() if verb == "index" else folders[0], films[0], "--jobs", CORES)
        yield ratio(
            f"{verb.capitalize()} one file of {less} min: one core to two", short.wall, both.wall, least=1.8
        )

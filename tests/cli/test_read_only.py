"""A user who may write to neither the index, nor the install, nor their home folder."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cbcd

# Root without its capabilities is held to permissions like any user, and can still reach its own Python.
UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []

# One process for all the commands, since each would compile the kernels again.
SESSION = """
import json, sys
from cbcd.cli.app import main
for arguments in json.loads(sys.argv[1]):
    try:
        main(arguments)
    except SystemExit as stop:
        for file in sys.stdout, sys.stderr:
            print(stop.code, end="\\0", file=file, flush=True)
"""


def set_modes(root, change):
    for path in (root, *root.rglob("*")):
        path.chmod(change(path.stat().st_mode))


@pytest.fixture(scope="module")
def outcomes(recordings, tmp_path_factory):
    """The exit status, stdout and stderr of each command, by name."""
    root, scratch = tmp_path_factory.mktemp("read-only"), tmp_path_factory.mktemp("scratch")
    package = Path(cbcd.__file__).parent
    shutil.copytree(package, root / "cbcd", ignore=shutil.ignore_patterns("__pycache__", "local.npz"))
    index, query = shutil.copytree(recordings.index, root / "index"), shutil.copy(recordings.query, root)
    (root / "home").mkdir()
    commands = {
        "query": ["query", index, query, "--format", "csv", "--report", scratch / "report.html"],
        "list": ["list", index],
        "verify": ["verify", index],
        "another index": ["index", scratch / "index", query, "--modalities", "audio"],
        "index": ["index", index, query],
        "remove": ["remove", index, "first.wav"],
        "compact": ["compact", index],
        "repair": ["verify", index, "--repair"],
        "new index": ["index", root / "home" / "index", query, "--modalities", "audio"],
        "output": ["query", index, query, "--output", root / "home" / "found.csv"],
    }
    environment = {"HOME": str(root / "home"), "PATH": os.environ["PATH"], "NUMBA_OPT": "0"}
    command = [*UNPRIVILEGED, sys.executable, "-c", SESSION, json.dumps([*commands.values()], default=str)]
    set_modes(root, lambda mode: mode & ~0o222)
    try:
        done = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)
    finally:
        set_modes(root, lambda mode: mode | 0o200)
    assert done.returncode == 0, done.stderr
    assert not [*root.rglob("__pycache__"), *(root / "home").iterdir()]
    printed = zip(commands, done.stdout.split("\0"), done.stderr.split("\0"), strict=False)
    return {name: (int(out[-1]), out[:-1], err[:-1]) for name, out, err in printed}


def test_a_query_finds_its_copy_and_says_how_to_keep_the_kernels(outcomes):
    status, out, err = outcomes["query"]
    assert (status, out.splitlines()[1].split(",")[:2]) == (0, ["query.wav", "first.wav"])
    assert "NUMBA_CACHE_DIR" in err


@pytest.mark.parametrize(
    ("name", "message"), [("list", "3 videos"), ("verify", "is sound"), ("another index", "Indexed 1 video")]
)
def test_what_writes_nothing_there_works(outcomes, name, message):
    status, _, err = outcomes[name]
    assert status == 0 and message in err


@pytest.mark.parametrize("name", ["index", "remove", "compact", "repair", "new index", "output"])
def test_what_would_write_there_is_refused_in_one_line(outcomes, name):
    status, _, err = outcomes[name]
    assert status and err.startswith("error: can't write") and err.count("\n") == 1

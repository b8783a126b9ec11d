import csv
import io
import json
import os
import shutil
import subprocess
import sys
from importlib import metadata

import pytest

from cbcd.cli.app import main
from cbcd.core.cells import unescape_cell
from cbcd.evaluation.runfile import parse_run

ODD_NAME = os.fsdecode(b"=-caf\xe9 [red]:\x1b[2J\n\xe6\x97\xa5.WAV")


@pytest.fixture
def cbcd(capsys):
    """Runs a command line, checks its exit status, and gives its stdout and stderr."""

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main([os.fspath(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return printed

    return run


def test_a_batch_goes_on_past_a_bad_file_and_ends_with_status_1(cbcd, recordings, tmp_path):
    (folder := tmp_path / "folder").mkdir()
    shutil.copy(recordings.query, folder)
    (folder / "empty.mp4").touch()
    (folder / "notes.srt").write_text("1")
    out, err = cbcd("index", tmp_path / "index", folder, "--modalities", "audio", "--jobs", "1", status=1)
    assert out == ""
    assert "empty.mp4: " in err
    assert err.endswith("Indexed 1 video (0:00:10), 1 failed, 1 passed over as not media.\n")
    out, err = cbcd("query", tmp_path / "index", folder, "--format", "json", "--jobs", "1", status=1)
    assert [(query["status"], len(query["copies"])) for query in json.loads(out)["queries"]] == [
        ("failed", 0),
        ("ok", 1),
    ]
    assert "1 failed" in err


def test_the_table_shows_clock_times_and_what_was_copied(cbcd, recordings):
    row = cbcd("query", recordings.index, recordings.query).out.splitlines()[1]
    assert row.split()[:4] == ["query.wav", "0:00:00-0:00:10", "first.wav", "0:00:05-0:00:15"]
    assert row.endswith("sound only")


def test_an_unrelated_query_prints_no_row(cbcd, recordings):
    assert cbcd("query", recordings.index, recordings.unrelated).out == ""
    (header,) = cbcd("query", recordings.index, recordings.unrelated, "--format", "csv").out.splitlines()
    assert header.startswith("query_id,ref_id,query_start,query_end,ref_start,ref_end,score,")


def test_an_odd_name_is_safe_in_every_format_and_reads_back(cbcd, recordings, tmp_path):
    path, index = shutil.copy(recordings.query, tmp_path / ODD_NAME), tmp_path / "index"
    cbcd("index", index, path, "--modalities", "audio")

    def written(style):
        assert cbcd("query", index, path, "--format", style, "--output", tmp_path / "out").out == ""
        return (tmp_path / "out").read_text(encoding="utf-8")

    assert json.loads(written("json"))["queries"][0]["copies"][0]["ref_id"] == ODD_NAME
    assert parse_run(written("trecvid"), "run").results[0].query_id == ODD_NAME
    for text in (written("csv"), cbcd("list", index, "--format", "csv").out):
        cell = list(csv.reader(io.StringIO(text)))[1][0]
        assert (cell[0], unescape_cell(cell)) == ("'", ODD_NAME)
    for text in (written("table"), cbcd("list", index).out):
        assert (text.count("\n"), "\x1b" in text, "[red]" in text) == (2, False, True)
    cbcd("remove", index, ODD_NAME)
    cbcd("compact", index)
    assert json.loads(cbcd("list", index, "--format", "json").out) == []


def test_verify_names_the_videos_and_its_advice_works(cbcd, recordings, tmp_path):
    index = shutil.copytree(recordings.index, tmp_path / "index")
    cbcd("verify", index)
    for segment in (index / "segments").iterdir():
        segment.unlink()
    assert "cbcd verify" in cbcd("query", index, recordings.query, status=1).err
    out = cbcd("verify", index, status=1).out
    assert "affects first.wav" in out and "cbcd verify --repair" in out
    cbcd("verify", index, "--repair", "--jobs", "1")
    assert "first.wav" in cbcd("query", index, recordings.query).out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--modalities", "spb"], "none for spb"),
        (["--modalities", "adio"], "is audio"),
        (["--profile", "nofaa"], "is nofa"),
        (["--jobs", "0"], "at least 1"),
        (["--config", "absent.toml"], "absent.toml"),
        (["--output", "absent/out.csv"], "missing"),
    ],
)
def test_wrong_usage_has_status_2_and_names_its_cause(cbcd, recordings, options, message):
    assert message in cbcd("query", recordings.index, recordings.query, *options, status=2).err


def test_the_version_is_that_of_the_package(cbcd):
    assert cbcd("--version").out == f"cbcd {metadata.version('cbcd')}\n"


def test_query_never_creates_an_index(cbcd, recordings, tmp_path):
    assert "no index" in cbcd("query", tmp_path / "index", recordings.query, status=2).err
    assert not (tmp_path / "index").exists()


@pytest.mark.parametrize("command", ["--help", "list"])
def test_help_and_list_import_no_numerical_library(recordings, command):
    arguments = [sys.executable, "-X", "importtime", "-m", "cbcd", command, recordings.index]
    lines = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in imported
    assert not imported & {"numpy", "cv2", "faiss", "av", "numba"}

import json
import os
import shutil

from tests.cli.test_main_commands import ODD_NAME
from tests.cli.test_main_commands import cbcd as cbcd


def test_query_writes_a_report_even_when_a_file_fails(cbcd, recordings, tmp_path):
    query, page = shutil.copy(recordings.query, tmp_path / ODD_NAME), tmp_path / "page.html"
    arguments = (query, tmp_path / "absent.mp4", "--report", page, "--jobs", "1")
    assert "first.wav" in cbcd("query", recordings.index, *arguments, status=1).out
    html = page.read_text()
    assert (html.count("data:image/webp"), html.count("Failed:")) == (6, 1)


def test_a_report_that_cannot_be_written_is_refused_before_the_search(cbcd, recordings, tmp_path):
    for command in ("query", "explain"):
        out, err = cbcd(command, recordings.index, recordings.query, "--report", tmp_path, status=2)
        assert (out, "it is a folder" in err) == ("", True)


def test_a_report_does_not_take_the_place_of_the_results(cbcd, recordings, tmp_path):
    both = ("--report", tmp_path / "out", "--output", tmp_path / "out")
    assert "both name" in cbcd("query", recordings.index, recordings.query, *both, status=2).err


def test_a_report_goes_through_a_link_and_into_a_pipe(cbcd, recordings, tmp_path):
    (link := tmp_path / "link.html").symlink_to("page.html")
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        for path in link, pipe:
            cbcd("query", recordings.index, recordings.unrelated, "--report", path)
        assert reader.read() == (tmp_path / "page.html").read_bytes()


def test_query_leaves_out_an_ignored_clip(cbcd, recordings):
    assert cbcd("query", recordings.index, recordings.query, "--ignore", recordings.query).out == ""


def test_explain_prints_the_fate_of_a_reference(cbcd, recordings):
    out = cbcd("explain", recordings.index, recordings.query, "--ref", "first\x1b.wav").out
    assert out.startswith(
        "first\\x1b.wav: not indexed: no searchable video has this id; the nearest is first.wav."
    )
    assert "0:00:05-0:00:15" in out


def test_explain_gives_strict_json_and_a_page(cbcd, recordings, tmp_path):
    options = ("--ref", "first.wav", "--format", "json", "--report", tmp_path / "page.html", "--jobs", "1")
    out = cbcd("explain", recordings.index, recordings.query, *options).out
    seen = json.loads(out)
    assert "NaN" not in out
    assert (seen["fate"]["stage"], seen["chunks"][0]["traces"][0]["kind"]) == ("found", "sound")
    assert "Audio bit agreement" in (tmp_path / "page.html").read_text()

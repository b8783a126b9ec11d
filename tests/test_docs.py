"""The examples in the README and the docs, run as they are printed, on a few generated files."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from unittest import mock

import pytest

from cbcd import Index
from cbcd.cli.app import main
from cbcd.core.chunk import Chunk
from cbcd.edits import synthetic
from cbcd.media.write import write_video
from cbcd.store.memory import collect
from pipelines.settings_page import table
from tests.accuracy.bench import Video
from tests.engine.clusters import cluster as cluster
from tests.media.clips import Recording
from tests.media.conftest import server as server

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
ADDRESS = r"""\b[a-z]+://[^/\s"']+"""
# The example's query set takes minutes, so it is cut down.
FURTHER_OPTIONS = {"make-queries": "--edits T5 --sounds A5 --count 3 --side 64 --jobs 1", "train": "--jobs 1"}
PLAYLIST = b"#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\npart.ts\n#EXT-X-ENDLIST\n"


def blocks(page, language=r"\w*"):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return [text for name, text in found if re.fullmatch(language, name)]


def command_lines(page, program):
    return [line for block in blocks(page) for line in block.splitlines() if line.startswith(f"{program} ")]


def run(line):
    """A line of shell that calls cbcd, perhaps with ``< FILE``."""
    command, _, source = line.partition(" < ")
    arguments = shlex.split(command, comments=True)[1:]
    with (
        Path(source or os.devnull).open() as stdin,
        mock.patch("sys.stdin", stdin),
        pytest.raises(SystemExit) as stopped,
    ):
        main(arguments + FURTHER_OPTIONS.get(arguments[0], "").split())
    assert stopped.value.code == 0, line


def run_examples(page, address):
    """``address`` stands in for every address that the page names, so that none of them is opened."""
    for line in command_lines(page, "cbcd"):
        run(re.sub(ADDRESS, address, line).replace(" /shared/", " "))
    for block in blocks(page, "python"):
        exec(re.sub(ADDRESS, address, block), {})


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The files that the examples name."""
    folder = tmp_path_factory.mktemp("files")
    for name in ("references", "uploads", "archive", "other", "speech", "footage"):
        (folder / name).mkdir()
    frames, sound = synthetic.footage(1, 8)
    write_video(folder / "references" / "film.mp4", frames, sound)
    write_video(folder / "upload.mp4", frames[50:150], sound[32_000:96_000])
    write_video(folder / "other" / "other.mp4", *synthetic.footage(2, 8, size=(96, 54)))
    write_video(folder / "speech" / "speech.m4a", None, synthetic.speech(3, 8))
    for name in ("uploads", "archive", "footage"):
        shutil.copy(folder / "upload.mp4", folder / name / f"{name}.mp4")
    with Recording(folder / "recording.ts") as recording:
        recording.sound([(0, 4)], samples=sound[32_000:])
    (folder / "mine.toml").write_text(blocks(DOCS / "settings.md", "toml")[0])
    (folder / "truth.csv").write_text(blocks(DOCS / "trecvid.md", "csv")[1])
    header = "query_id,ref_id,query_start,query_end,ref_start,ref_end,score"
    (folder / "results.csv").write_text(f"{header}\nq1.mp4,news.mp4,2,14,70,82,0.95\n")
    Index(folder / "archive.cbcd", jobs=1).add(folder / "references")
    return folder


@pytest.fixture
def desk(files, server, monkeypatch):
    """Moves among the files, and gives the address of a server that streams the recording."""

    def answer(handler):
        body = PLAYLIST if handler.path.endswith(".m3u8") else (files / "recording.ts").read_bytes()
        handler.reply(body, len(body))

    server.answer = answer
    monkeypatch.chdir(files)
    return server.url


@pytest.mark.parametrize(
    "page",
    [
        page
        for page in PAGES
        if (command_lines(page, "cbcd") or blocks(page, "python")) and page.stem not in ("watch", "cluster")
    ],
    ids=lambda page: page.name,
)
def test_the_examples_run(desk, page):
    run_examples(page, desk)


def test_each_example_of_watch_finds_the_copy(desk, capsys):
    run_examples(page := DOCS / "watch.md", desk)
    starts = re.findall(r'^(?:{"event": ")?start\b.*film.mp4', capsys.readouterr().out, re.MULTILINE)
    assert len(starts) == len(command_lines(page, "cbcd") + blocks(page, "python"))


def test_the_examples_run_on_a_cluster(desk, cluster, capsys):
    run_examples(DOCS / "cluster.md", cluster[0])
    assert "film.mp4" in capsys.readouterr().out


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize("line", [line for page in PAGES for line in command_lines(page, "make")])
def test_make_knows_each_example_and_hands_its_values_on(line):
    """Most take hours, so their commands are only printed. tests/pipelines runs ``make trecvid``."""
    words = shlex.split(line, comments=True)
    printed = subprocess.run([*words, "--dry-run"], cwd=ROOT, capture_output=True, text=True, check=True)
    for name, value in (word.split("=") for word in words[2:]):
        assert value in printed.stdout or f"${name}" in printed.stdout


def test_the_example_detector_finds_an_excerpt():
    names = {}
    exec(blocks(DOCS / "architecture.md", "python")[0], names)
    detector, frames = names["ExactDetector"]({}, None), Video.generated(1, 6).frames
    collection = collect({"film": [detector.fingerprint(Chunk(0, 6, frames))]})
    best = detector.search(Chunk(0, 2, frames[30:50]), [], collection).candidates[0]
    assert (best.ref, best.offset) == (0, pytest.approx(3, abs=0.05))


def test_the_settings_page_lists_the_settings_as_they_are():
    assert (DOCS / "settings.md").read_text(encoding="utf-8").endswith(table())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]

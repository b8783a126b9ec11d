"""The examples in the README and the docs, run as they are printed, on a few generated files."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from cbcd.cli.app import main
from cbcd.core.chunk import Chunk
from cbcd.edits import synthetic
from cbcd.media.write import write_video
from cbcd.store.memory import collect
from pipelines.settings_page import table
from tests.accuracy.bench import Video

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Streams need a server, and a query set takes minutes: their own tests run these on smaller cases.
TESTED_ELSEWHERE = ("watch", "make-queries")


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


def examples():
    for page in PAGES:
        code = [block for block in blocks(page, "python") if ".watch(" not in block]
        lines = [
            shlex.split(line, comments=True) for block in blocks(page, "sh") for line in block.splitlines()
        ]
        commands = [
            words[1:] for words in lines if words[:1] == ["cbcd"] and words[1] not in TESTED_ELSEWHERE
        ]
        if code or commands:
            yield pytest.param(commands, code, id=page.name)


def run(arguments):
    with pytest.raises(SystemExit) as stopped:
        main(arguments)
    assert stopped.value.code == 0, arguments


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """The files that the examples name."""
    folder = tmp_path_factory.mktemp("desk")
    for name in ("references", "uploads", "archive"):
        (folder / name).mkdir()
    frames, sound = synthetic.footage(1, 8)
    write_video(folder / "references" / "film.mp4", frames, sound)
    write_video(folder / "upload.mp4", frames[50:150], sound[32_000:96_000])
    for name in ("uploads", "archive"):
        shutil.copy(folder / "upload.mp4", folder / name / f"{name}.mp4")
    (folder / "mine.toml").write_text(blocks(ROOT / "docs" / "settings.md", "toml")[0])
    (folder / "truth.csv").write_text(blocks(ROOT / "docs" / "trecvid.md", "csv")[1])
    header = "query_id,ref_id,query_start,query_end,ref_start,ref_end,score"
    (folder / "results.csv").write_text(f"{header}\nq1.mp4,news.mp4,2,14,70,82,0.95\n")
    run(["index", str(folder / "archive.cbcd"), str(folder / "references")])
    return folder


@pytest.mark.parametrize(("commands", "code"), list(examples()))
def test_the_examples_run(desk, monkeypatch, commands, code):
    monkeypatch.chdir(desk)
    for arguments in commands:
        run(arguments)
    for block in code:
        exec(block, {})


def test_the_example_detector_finds_an_excerpt():
    names = {}
    exec(blocks(ROOT / "docs" / "architecture.md", "python")[0], names)
    detector, frames = names["ExactDetector"]({}, None), Video.generated(1, 6).frames
    collection = collect({"film": [detector.fingerprint(Chunk(0, 6, frames))]})
    best = detector.search(Chunk(0, 2, frames[30:50]), [], collection).candidates[0]
    assert (best.ref, best.offset) == (0, pytest.approx(3, abs=0.05))


def test_the_settings_page_lists_the_settings_as_they_are():
    assert (ROOT / "docs" / "settings.md").read_text(encoding="utf-8").endswith(table())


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

"""The recipes on sound alone, which is the quickest detector and shows all of their own logic."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cbcd import Index, UsageError
from cbcd.edits import synthetic
from cbcd.evaluation.scoring import Rules, evaluate
from cbcd.evaluation.tables import read_run, read_truth
from cbcd.media.write import write_video
from pipelines import debug, saved, trecvid
from pipelines.queries import read_queries

RATE = 16_000
SOUND_ONLY = 'modalities = ["audio"]\n'
TRUTH = """query_id,ref_id,query_start,query_end,ref_start,ref_end,query_seconds
copy,a b,0,6,3,9,6
none,,,,,,6
"""


@pytest.fixture(scope="module")
def media(tmp_path_factory):
    folder = tmp_path_factory.mktemp("media")
    sounds = [synthetic.sound(seed, 12, sample_rate=RATE) for seed in range(3)]
    files = {"refs/a b": sounds[0], "refs/c": sounds[1], "queries/copy": sounds[0][3 * RATE : 9 * RATE]}
    for name, sound in {**files, "queries/none": sounds[2][: 6 * RATE]}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        write_video(folder / f"{name}.mp4", None, sound)
    (folder / "truth.csv").write_text(TRUTH)
    (folder / "settings.toml").write_text(SOUND_ONLY)
    return folder


@pytest.fixture
def workplace(media, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(media, tmp_path / "it's a set"))
    monkeypatch.setattr(saved, "code_key", lambda *packages: "one version")


@pytest.fixture
def run(workplace, monkeypatch):
    """Runs a recipe, and gives the ids of the queries that it decoded."""
    searched, search = [], Index.search

    def spy(index, queries, **options):
        searched.extend(query.id for query in queries)
        return search(index, queries, **options)

    def run(*options, recipe=trecvid, queries="queries"):
        searched.clear()
        paths = ["--refs=refs", f"--queries={queries}", "--truth=truth.csv", "--config=settings.toml"]
        recipe.main([*paths, "--jobs=1", *options])
        return list(searched)

    monkeypatch.setattr(Index, "search", spy)
    return run


def errors(path="out/trecvid/balanced.run"):
    actual = evaluate(read_truth(Path("truth.csv")), read_run(Path(path)), Rules(1)).actual
    return actual.misses, actual.false_alarms


def test_saved_matches_serve_any_profile_but_no_other_change(run, monkeypatch):
    both = ["copy.mp4", "none.mp4"]
    assert run() == both
    first = read_run(Path("out/trecvid/balanced.run"))
    assert errors() == (0, 0)

    Path("settings.toml").write_text(f"{SOUND_ONLY}[nofa]\nthreshold = 0.25\nbonus = [1, 2, 3]")
    assert run() == []
    assert read_run(Path("out/trecvid/balanced.run")) == first
    assert read_run(Path("out/trecvid/nofa.run")).threshold == 0.25

    shutil.copyfile("refs/c.mp4", "queries/none.mp4")
    assert run() == ["none.mp4"]
    assert errors() == (0, 1)

    Path("refs/c.mp4").unlink()
    assert run() == both
    assert errors() == (0, 0)

    Path("settings.toml").write_text(f"{SOUND_ONLY}[verify]\nenabled = false")
    assert run() == both
    monkeypatch.setattr(saved, "code_key", lambda *packages: "the next version")
    assert run() == both


def test_an_interrupted_run_goes_on_and_a_failed_query_is_tried_again(run, monkeypatch, caplog):
    save = saved.save_result

    def save_and_interrupt(path, result):
        save(path, result)
        raise KeyboardInterrupt

    Path("queries/zero.mp4").touch()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(saved, "save_result", save_and_interrupt)
        run()
    assert run() == ["none.mp4", "zero.mp4"]
    assert run() == ["zero.mp4"]
    assert "zero.mp4 (failed)" in caplog.text
    assert errors() == (0, 0)


def test_debug_scores_one_detector_on_paired_files(run, capsys):
    write_video(Path("picture.mp4"), synthetic.picture(5, 1, fps=10), fps=10)
    Path("pairs.csv").write_text(
        "query_id,picture,sound\ncopy,picture.mp4,queries/copy.mp4\nnone,picture.mp4,\n"
    )
    assert run("--modality=audio", recipe=debug, queries="pairs.csv") == ["copy", "none"]
    assert "Misses before the first false alarm: 0." in " ".join(capsys.readouterr().out.split())
    assert "<h2>audio</h2>" in Path("out/debug/audio/report.html").read_text()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("q,absent.mp4,", "not a file"),
        ("q,,", "name a picture"),
        ("q,,truth.csv\nq,,truth.csv", "of its own"),
    ],
)
def test_a_wrong_pair_is_named(workplace, rows, message):
    Path("pairs.csv").write_text(f"query_id,picture,sound\n{rows}")
    with pytest.raises(UsageError, match=message):
        read_queries(Path("pairs.csv"))


def test_a_content_key_follows_the_bytes(tmp_path):
    keys = []
    for content in ("a", "b", "a"):
        (tmp_path / "file.py").write_text(content)
        keys.append(saved.content_key([tmp_path / "file.py"]))
    assert keys[0] == keys[2] != keys[1]


@pytest.mark.skipif(
    not (shutil.which("make") and Path(sys.prefix, "bin/cbcd").exists()),
    reason="needs make and cbcd installed",
)
def test_make_trecvid_takes_paths_with_spaces_and_quotes(workplace):
    names = {
        "REFS": "refs",
        "QUERIES": "queries",
        "TRUTH": "truth.csv",
        "CONFIG": "settings.toml",
        "OUT": "out",
    }
    variables = [f"{name}={Path(path).absolute()}" for name, path in names.items()]
    done = subprocess.run(
        ["make", "--old-file=setup", "trecvid", f"VENV={sys.prefix}", "ARGS=--jobs=1", *variables],
        cwd=Path(trecvid.__file__).parents[1],
        env={**os.environ, "MAKEFLAGS": ""},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert errors() == errors("out/trecvid/nofa.run") == (0, 0)
    assert "<h2>cbcd.nofa</h2>" in Path("out/trecvid/report.html").read_text()

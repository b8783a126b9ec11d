import csv
import io
import json
import shutil

import numpy as np
import pytest

from cbcd import Index
from cbcd.cli.app import main
from cbcd.report.dedupe import write_dedupe_report
from cbcd.report.formats import CSV_COLUMNS
from cbcd.report.sharing import format_groups
from tests.browser import inspect
from tests.engine.recordings import RATE, write_wav


@pytest.fixture(scope="module")
def result(films):
    return Index(films.index, jobs=1).dedupe()


def outline(result):
    return [(g.relation, sorted(member.id.rpartition(".")[0] for member in g.members)) for g in result.groups]


def test_duplicates_clips_intros_and_songs_are_told_apart(result):
    assert outline(result) == [
        ("duplicate", ["episode1", "episode1_again"]),
        ("contained", ["clip", "episode1", "episode1_again"]),
        ("common", ["episode1", "episode1_again", "episode2", "episode3"]),
        ("sound", ["dance", "holiday"]),
    ]


def test_the_csv_has_each_pair_once_with_the_share_of_each_video(result):
    rows = list(csv.DictReader(io.StringIO(format_groups(result, "csv"))))
    assert list(rows[0]) == [*CSV_COLUMNS, "query_share", "ref_share", "relation", "group"]
    assert len({frozenset((row["query_id"], row["ref_id"])) for row in rows}) == len(rows) == 9
    clip = next(row for row in rows if row["query_id"] == "clip.mp4")
    numbers = [float(clip[column]) for column in ("query_share", "ref_share", "ref_start")]
    assert numbers == pytest.approx([1, 5 / 14, 7], rel=0.06)


def test_the_table_and_the_page_show_every_group(films, result, tmp_path):
    lines = format_groups(result, "table").splitlines()
    assert len(lines) == 1 + 11
    assert lines[-2].split()[:4] == ["4", "shared", "sound", "dance.mp4"]
    write_dedupe_report(page := tmp_path / "page.html", Index(films.index), result, jobs=1)
    counts = (
        "all('.group').map(g => ['tbody tr', ':scope > .card image'].map(s => g.querySelectorAll(s).length))"
    )
    headings, groups = inspect(page, f"[texts('h2'), {counts}]")
    assert headings == ["Duplicates", "Clip in a longer video", "Stretch common to many", "Shared sound"]
    assert groups == [[2, 6], [3, 6], [4, 6], [2, 6]]


def test_ignored_clips_leave_only_the_real_copies(films):
    result = Index(films.index, jobs=1).dedupe(ignore=[films.intro, films.song])
    assert {name for _, names in outline(result) for name in names} == {"clip", "episode1", "episode1_again"}
    assert min(copy.ref_start for copy in result.copies) == pytest.approx(4, abs=0.3)


@pytest.mark.parametrize("cause", ["gone", "changed"])
def test_a_video_whose_file_is_lost_is_named_and_still_found(recordings, tmp_path, capsys, cause):
    clip = write_wav(tmp_path / "files/clip.wav", recordings.excerpt("first.wav", 5, 15))
    shutil.copy(recordings.references / "first.wav", clip.parent)
    Index(tmp_path / "index", modalities="audio", jobs=1).add(clip.parent)
    clip.unlink() if cause == "gone" else shutil.copy(recordings.unrelated, clip)
    with pytest.raises(SystemExit, match="1"):
        main(["dedupe", str(tmp_path / "index"), "--format", "json", "--jobs", "1"])
    out, err = capsys.readouterr()
    ((copy,),) = [group["copies"] for group in json.loads(out)["groups"]]
    assert (copy["query_id"], round(copy["ref_start"])) == ("clip.wav", 5)
    assert cause in json.loads(out)["unread"]["clip.wav"]
    assert f"{clip}: the file" in err


def test_identical_files_are_duplicates_even_if_blank(tmp_path):
    for name, seconds in {"a": 3, "b": 3, "other": 4}.items():
        write_wav(tmp_path / f"files/{name}.wav", np.zeros(seconds * RATE))
    (index := Index(tmp_path / "index", modalities="audio", jobs=1)).add(tmp_path / "files")
    assert outline(index.dedupe()) == [("duplicate", ["a", "b"])]


def test_real_adverts_with_one_end_card_are_no_duplicates_but_a_real_copy_is(shared, tmp_path):
    names = ["chromecast_20[678].mp4", "chair-19-*", "chair-22-*", "chair-orig-*"]
    (index := Index(tmp_path / "index", jobs=1)).add(path for name in names for path in shared.rglob(name))
    result = index.dedupe()
    whole = [entry for entry in outline(result) if entry[0] in ("duplicate", "contained")]
    assert whole == [
        ("duplicate", ["chair-22-with-large-logo-bar", "chair-orig-22-sd-bar"]),
        ("contained", ["chair-19-sd-bar", "chair-22-with-large-logo-bar", "chair-orig-22-sd-bar"]),
    ]
    cards = [copy for copy in result.copies if "chromecast" in copy.ref_id and copy.copied != "sound"]
    assert len({(copy.query_id, copy.ref_id) for copy in cards}) == 3
    assert all(copy.query_start > 7 for copy in cards)

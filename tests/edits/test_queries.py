"""Query sets are checked against footage whose every frame shows its own number."""

import csv
import shutil

import av
import cv2
import numpy as np
import pytest

from cbcd.core.errors import MediaError, UsageError
from cbcd.edits import sources, synthetic
from cbcd.edits.families import Design
from cbcd.edits.queries import make_queries
from cbcd.evaluation.tables import read_truth
from cbcd.media.write import write_video
from tests.edits.signals import best_match

RATE, SECONDS, BITS = 24_000, 8, 12
REFERENCES = {"a.mp4": (1000, 25, (96, 54)), "sub/b.mp4": (2000, 30, (96, 72))}
"""The number of the first frame, the frame rate and the size. Other footage is numbered under 1000."""


def numbered(first, fps, size, seconds=SECONDS):
    """Frames with a bar for each bit, over a row with the bit inverted."""
    bits = (first + np.arange(fps * seconds))[:, None] >> np.arange(BITS) & 1
    cells = (40 + 170 * np.stack([bits, 1 - bits], axis=1)).astype(np.uint8)
    return [cv2.resize(cell, size, interpolation=cv2.INTER_NEAREST) for cell in cells]


def number_in(frame, region):
    """The number shown in that region of the frame, or None."""
    corners = np.array(region.split(), np.float32).reshape(4, 2) * np.float32(frame.shape[::-1]) - 0.5
    grid = np.float32([[0, 0], [BITS, 0], [BITS, 2], [0, 2]]) - 0.5
    top, bottom = cv2.warpPerspective(frame, cv2.getPerspectiveTransform(corners, grid), (BITS, 2)).astype(
        int
    )
    return int((top > bottom) @ 2 ** np.arange(BITS)) if np.abs(top - bottom).min() > 60 else None


def pictures(path):
    with av.open(path) as file:
        return [frame.to_ndarray(format="gray") for frame in file.decode(video=0)]


def samples(path):
    with av.open(path) as file:
        return np.concatenate([frame.to_ndarray()[0] for frame in file.decode(audio=0)])


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    root = tmp_path_factory.mktemp("footage")
    (root / "references" / "sub").mkdir(parents=True)
    (root / "other").mkdir()
    for name, (first, fps, size) in REFERENCES.items():
        sound = synthetic.sound(first, SECONDS, sample_rate=RATE)
        write_video(root / "references" / name, numbered(first, fps, size), sound, fps=fps, sample_rate=RATE)
    write_video(root / "other" / "c.mp4", numbered(0, 25, (96, 54)), synthetic.sound(3, SECONDS))
    return root


@pytest.fixture
def make(footage, tmp_path):
    def make(design, out="set", **options):
        folders = {"references": [footage / "references"], "other": [footage / "other"]}
        return make_queries(tmp_path / out, design, **(folders | {"side": 96, "jobs": 1} | options))

    return make


@pytest.fixture
def lone(tmp_path):
    """Writes a reference, and gives the option that names it."""

    def lone(frames, sound, name="lone.mp4"):
        write_video(tmp_path / name, frames, sound)
        return {"references": [tmp_path / name]}

    return lone


def rows(made):
    with made.truth.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def times(row):
    return (float(row[column]) for column in ("query_start", "query_end", "ref_start", "ref_end"))


def reupload(*edits, count=1, types=("embedded",)):
    return Design("reupload", count, edits, types=types)


@pytest.mark.parametrize(
    "edit", ["dubbed", "speed", "tempo", "short", "compilation", "mirror", "quarter-turn"]
)
def test_every_frame_is_the_one_that_the_truth_says(make, monkeypatch, edit):
    monkeypatch.setattr(sources, "BATCH_BYTES", 37 * 3 * 96 * 96)
    made = make(reupload(edit, count=2))
    assert {row["ref_id"] for row in rows(made)} == set(REFERENCES)
    for row in rows(made):
        first, fps, _ = REFERENCES[row["ref_id"]]
        query_start, query_end, ref_start, ref_end = times(row)
        frames = pictures(made.folder / row["query_id"])
        numbers = [number_in(frame, row["region"]) or 0 for frame in frames]
        copied = [at for at, number in enumerate(numbers) if 0 <= number - first < fps * SECONDS]

        assert len(frames) == round(25 * float(row["query_seconds"]))
        assert copied == list(range(round(25 * query_start), round(25 * query_end)))
        expected = np.linspace(ref_start, ref_end, len(copied), endpoint=False) * fps
        assert np.abs(np.array(numbers)[copied] - first - expected).max() < 0.7
        assert (ref_end - ref_start) / (query_end - query_start) == pytest.approx(
            float(row["speed"]), abs=1e-3
        )
        assert (row["speed"] != "1") == (edit in ("speed", "tempo"))
        assert (row["mirrored"] == "true") == (edit == "mirror")


@pytest.mark.parametrize(
    ("edit", "copied"),
    [("short", "both"), ("compilation", "both"), ("sound-only", "sound"), ("dubbed", "picture")],
)
def test_sound_is_there_to_a_millisecond_if_the_truth_says_so(make, footage, edit, copied):
    made = make(reupload(edit))
    for row in rows(made):
        query_start, query_end, ref_start, _ = times(row)
        part = samples(made.folder / row["query_id"])[round(query_start * RATE) : round(query_end * RATE)]
        at, correlation = best_match(part, samples(footage / "references" / row["ref_id"]))
        assert row["copied"] == copied
        if copied == "picture":
            assert correlation < 0.2
        else:
            assert correlation > 0.9
            assert at / RATE == pytest.approx(ref_start, abs=0.001)


@pytest.mark.parametrize("design", [reupload("sound-only"), reupload("muted", types=["none"])])
def test_no_reference_is_shown_where_the_truth_has_no_region(make, design):
    made = make(design)
    (row,) = rows(made)
    numbers = [number_in(frame, "0 0 1 0 1 1 0 1") for frame in pictures(made.folder / row["query_id"])]
    assert row["region"] == ""
    assert max(numbers) < 1000


def test_a_trecvid_picture_is_shared_by_its_sound_edits(make):
    made = make(Design("trecvid", 3, ["T4"], ["A1", "A5"]))
    truth = read_truth(made.truth)
    files = sorted(made.folder.iterdir())
    assert [file.name for file in files] == list(truth.queries)
    assert [query.transform for query in truth.queries.values()] == ["T4+A1", "T4+A5"] * 3
    assert [copy.query_start > 0 for copy in truth.copies] == [False, False, True, True]
    np.testing.assert_array_equal(pictures(files[0]), pictures(files[1]))
    assert np.corrcoef(samples(files[0]), samples(files[1]))[0, 1] < 0.9
    assert max(pictures(files[-1])[0].shape) <= 96 / 2, "a query with no copy is edited too"


def test_hard_copies_are_short_dubbed_and_under_four_edits(make):
    for row in rows(make(Design("hard", 1, types=["copy"]))):
        names = [note.split()[0] for note in row["edits"].split(" | ")]
        assert 2 <= float(row["query_seconds"]) <= 6
        assert row["transform"].removeprefix("hard-") in names
        assert (len(names), names[-2:], row["copied"]) == (5, ["compression", "sound"], "picture")


def test_each_takes_a_short_reference_whole(make):
    spans = {row["ref_id"]: list(times(row))[2:] for row in rows(make(Design("each", types=["copy"])))}
    assert spans == dict.fromkeys(REFERENCES, pytest.approx([0, SECONDS], abs=0.15))


def test_the_files_depend_on_the_seed_and_not_on_the_jobs(make):
    def contents(seed, jobs):
        made = make(Design("hard", 2, ["camcording", "inset"], seed=seed), f"{seed}-{jobs}", jobs=jobs)
        return [path.read_bytes() for path in (made.truth, *sorted(made.folder.iterdir()))]

    assert contents(1, jobs=1) == contents(1, jobs=2) != contents(2, jobs=1)


@pytest.mark.parametrize(
    ("shown", "heard", "copied"),
    [
        ("bars", "absent", "picture"),
        ("bars", "silent", "picture"),
        ("flat", "voice", "sound"),
        ("absent", "voice", "sound"),
    ],
)
def test_the_truth_says_what_of_the_reference_is_really_there(make, lone, shown, heard, copied):
    frames = {"bars": numbered(1000, 25, (96, 54), 3), "flat": np.zeros((75, 54, 96), np.uint8)}.get(shown)
    sound = {"voice": synthetic.sound(1, 3), "silent": np.zeros(48_000, np.float32)}.get(heard)
    assert [row["copied"] for row in rows(make(reupload("short"), **lone(frames, sound)))] == [copied]


def test_a_blank_reference_gives_way_to_another(make, lone, footage, caplog):
    blank = lone(np.full((125, 54, 96), 90, np.uint8), np.zeros(80_000, np.float32))["references"]
    made = make(reupload("short", count=2), references=[*blank, footage / "references" / "a.mp4"])
    assert [row["ref_id"] for row in rows(made)] == ["a.mp4", "a.mp4"]

    with pytest.raises(MediaError, match="no query could be made"):
        make(reupload("short"), "blank", references=blank)
    assert "lone.mp4 has nothing to find" in caplog.text


def test_a_copy_ends_within_a_file_that_is_shorter_than_it_says(make, footage, tmp_path):
    with av.open(footage / "references" / "a.mp4") as source, av.open(tmp_path / "cut.mkv", "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.size:
                packet.stream = stream
                target.mux(packet)
    whole = (tmp_path / "cut.mkv").read_bytes()
    (tmp_path / "cut.mkv").write_bytes(whole[: len(whole) * 2 // 3])
    left = len(pictures(tmp_path / "cut.mkv")) / 25

    (row,) = rows(make(Design("each", types=["copy"]), references=[tmp_path / "cut.mkv"]))
    assert left - 0.3 < float(row["ref_end"]) <= left < SECONDS - 1


def test_a_name_like_a_formula_stays_text_and_reads_back(make, lone):
    made = make(reupload("short"), **lone(None, synthetic.sound(1, 3), name="=1+1, é.mp4"))
    assert not rows(made)[0]["ref_id"].startswith("=")
    assert read_truth(made.truth).copies[0].ref_id == "=1+1, é.mp4"


@pytest.mark.parametrize("name", ["truth.csv", "queries"])
def test_nothing_is_overwritten(make, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(UsageError, match="exists already"):
        make(reupload("short"), ".")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "mine")]


def test_an_interrupted_run_leaves_nothing(make, tmp_path):
    def interrupt(done, total):
        assert (done, total) == (1, 2)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        make(reupload("short", count=2), progress=interrupt)
    assert not list((tmp_path / "set").iterdir())


def test_footage_that_would_falsify_the_truth_is_refused(make, footage, tmp_path):
    references = footage / "references"
    twin = shutil.copytree(references, tmp_path / "twin")
    for options, message in [
        ({"other": [references]}, "is a reference"),
        ({"references": [references, twin]}, r"two references are called a\.mp4"),
        ({"references": [tmp_path]}, "would be taken for footage"),
        ({"other": []}, "no other footage"),
        ({"speech": [tmp_path / "nowhere"]}, "does not exist"),
    ]:
        with pytest.raises(UsageError, match=message):
            make(reupload("short"), **options)

import numpy as np
import pytest

from cbcd import Index
from cbcd.cli.app import main
from cbcd.core.model import PACKAGED, load_part
from cbcd.core.settings import MODALITIES
from cbcd.media.write import write_video
from tests.engine.films import film, part


def train(*arguments):
    """The exit status."""
    with pytest.raises(SystemExit) as stop:
        main(["train", *map(str, arguments)])
    return stop.value.code


def same(first, second, name):
    ours, theirs = load_part(first, name), load_part(second, name)
    return ours.keys() == theirs.keys() and all(np.array_equal(ours[key], theirs[key]) for key in ours)


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage")
    for seed in (4, 5):
        film(folder / f"{seed}.mp4", part(seed, 0, 4))
    return folder


@pytest.fixture(scope="module")
def model(footage, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "model"
    assert train(folder, footage, "--seed", 3, "--jobs", 1) == 0
    return folder


def test_the_model_indexes_and_finds_a_copy_with_every_detector(model, tmp_path):
    references = [film(tmp_path / f"{seed}.mp4", part(seed, 0, 10)) for seed in (1, 2)]
    with Index(tmp_path / "index", model=model, jobs=1) as index:
        index.add(references)
        (copy,) = index.query(film(tmp_path / "query.mp4", part(2, 3, 9)))
    assert (copy.ref_id, copy.modalities) == ("2.mp4", MODALITIES)
    assert (copy.ref_start, copy.ref_end) == pytest.approx((3, 9), abs=0.3)


def test_little_footage_gives_small_vocabularies_and_keeps_the_packaged_calibration(model):
    assert 0 < len(load_part(model, "local")["coarse_words"]) < 1000
    assert same(model, PACKAGED, "calibration")
    assert [path.name for path in model.parent.iterdir()] == ["model"]


def test_a_seed_gives_the_same_model_and_a_bad_file_is_named_and_left_out(model, footage, tmp_path, capsys):
    (tmp_path / "broken.mp4").write_bytes(b"not a video")
    assert train(tmp_path / "again", footage, tmp_path / "broken.mp4", "--seed", 3, "--jobs", 1) == 1
    assert "broken.mp4" in capsys.readouterr().err
    assert all(same(model, tmp_path / "again", name) for name in MODALITIES)


def test_a_used_folder_is_refused_and_left_as_it_is(footage, tmp_path, capsys):
    (tmp_path / "notes.txt").write_text("mine")
    assert train(tmp_path, footage) == train(tmp_path / "notes.txt", footage) == 2
    assert "not an empty folder" in " ".join(capsys.readouterr().err.split())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("frames", "message"),
    [(None, "no footage with a picture"), (np.zeros((20, 90, 160), np.uint8), "too little footage")],
)
def test_footage_that_shows_nothing_is_refused_and_leaves_nothing(tmp_path, capsys, frames, message):
    write_video(tmp_path / "clip.mp4", frames, part(1, 0, 2)[1], fps=10)
    assert train(tmp_path / "model", tmp_path / "clip.mp4", "--jobs", 1) == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["clip.mp4"]

import av
import numpy as np
import pytest

import cbcd
from cbcd.core.fingerprints import read_rows
from cbcd.core.timeline import FPS
from cbcd.detectors.spb.alignment import SEQUENCE
from cbcd.edits import synthetic
from cbcd.fusion import thumbnails
from cbcd.media.read import read_clip
from cbcd.media.write import write_video
from eval.bench import usage
from eval.bench.distractors import Material, plant_distractors, write_distractors
from eval.bench.figures import Figure, ratio, table
from eval.bench.films import Format, write_montage, write_repeated
from eval.bench.starting import heavy_imports


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("bench") / "clip.mp4"
    write_video(path, *synthetic.footage(0, 12, fps=10, size=(160, 90), sample_rate=16_000), fps=10)
    return path


@pytest.fixture(scope="module")
def real(clip):
    index = cbcd.Index(clip.with_name("real"))
    index.add(clip)
    return index


@pytest.fixture(scope="module")
def material(real):
    return Material(real.collection(), real.model)


def test_a_figure_is_judged_before_it_is_rounded():
    figures = [
        ratio("on the line", 6, 2, most=3),
        ratio("just over", 6.002, 2, most=3),
        ratio("too little", 3, 2, least=1.8, note="busy"),
        Figure("no target", 120.4, " MB"),
    ]
    assert table(figures).splitlines()[2:] == [
        "| on the line | 3.00x | at most 3x | met | 6.00 s against 2.00 s |",
        "| just over | 3.00x | at most 3x | **not met** | 6.00 s against 2.00 s |",
        "| too little | 1.50x | at least 1.8x | **not met** | 3.00 s against 2.00 s; busy |",
        "| no target | 120 MB |  |  |  |",
    ]


def test_the_cpu_and_memory_of_a_commands_own_children_count():
    work = "import time; held = b'x' * 100_000_000\nwhile time.process_time() < 0.5: pass"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {work!r}])"
    cost = usage.python("-c", parent, memory=True)
    assert cost.cpu > 0.45
    assert cost.megabytes > 100


def test_a_command_that_fails_gives_no_figure():
    with pytest.raises(cbcd.CbcdError, match="status 1: no such luck"):
        usage.python("-c", "raise SystemExit('no such luck')")


def test_heavy_imports_are_seen_where_there_are_some():
    assert heavy_imports("-c", "import numpy") == ["numpy"]
    assert heavy_imports("-m", "cbcd", "--help") == []


@pytest.mark.parametrize("suffix", [".mp4", ".ts"])
def test_a_repeated_montage_has_b_frames_and_plays_the_same_each_time(clip, tmp_path, suffix):
    once, thrice = tmp_path / "once.mp4", tmp_path / f"thrice{suffix}"
    write_montage(once, [clip], 4, Format((160, 90), 10, 100_000))
    write_repeated(thrice, once, 4, 3)
    with av.open(str(thrice)) as container:
        kinds = [frame.pict_type for frame in container.decode(video=0)]
    assert len(kinds) == 120
    assert av.video.frame.PictureType.B in kinds
    played = read_clip(thrice, fps=10, side=160, sample_rate=16_000)
    assert np.array_equal(played.frames[:40], played.frames[80:120])
    assert len(played.sound) == pytest.approx(12 * 16_000, rel=0.01)


def test_distractors_keep_the_density_and_the_words_of_their_material(real, material):
    chunks = [chunk for number in range(10) for chunk in material.video(number)]
    for name in real.settings().modalities:
        (source,) = real.collection().tables(name)
        keys = np.concatenate([chunk.postings[name].keys for chunk in chunks])
        assert len(keys) / 1200 == pytest.approx(len(source.keys) / 12, rel=0.1)
        if name == "local":
            counts = [np.bincount(words, minlength=source.keys.max() + 1) for words in (keys, source.keys)]
            assert np.corrcoef(counts)[0, 1] > 0.95
        else:
            assert 0.1 < np.isin(keys, source.keys).mean() < 0.95


def test_distractors_make_a_sound_index_in_which_the_real_video_is_still_found(clip, material, tmp_path):
    index = cbcd.Index(tmp_path / "index")
    index.add(clip)
    write_distractors(tmp_path / "segment", material, range(3))
    plant_distractors(index.path, [tmp_path / "segment"])
    collection = index.collection()
    assert collection.durations.round().tolist() == [12, 120, 120, 120]
    assert index.verify() == []
    assert thumbnails.load_block(collection, 3, 19).std() > 10

    # No second of a distractor runs as one of the real video does.
    real, made_up = (read_rows(collection, SEQUENCE, ref, 0, 120, rate=FPS) for ref in (0, 1))
    seconds = [{codes[at : at + FPS].tobytes() for at in range(110)} for codes in (real, made_up)]
    assert made_up.any()
    assert not seconds[0] & seconds[1]
    assert max(index.query(clip), key=lambda copy: copy.score).ref_id == "clip.mp4"

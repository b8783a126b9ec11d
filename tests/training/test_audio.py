import numpy as np

from cbcd.core.model import PACKAGED, load_part
from cbcd.core.timeline import SAMPLE_RATE
from cbcd.edits import synthetic
from cbcd.media.write import write_video
from cbcd.training.audio import choose_pairs, train_audio


def test_training_gives_the_packaged_banks_and_22_distinct_pairs(tmp_path):
    frames, sound = synthetic.footage(1, 3)
    write_video(tmp_path / "sound.mp4", None, sound, fps=25, sample_rate=16_000)
    write_video(tmp_path / "mute.mp4", frames, None, fps=25, sample_rate=16_000)
    model, packaged = train_audio(sorted(tmp_path.iterdir()), seed=0), load_part(PACKAGED, "audio")

    assert model.keys() == packaged.keys()
    for name in ("paper_bank", "zone_bank", "detail_bank"):
        np.testing.assert_allclose(model[name], packaged[name], atol=1e-3)
    gaps = np.diff(model["paper_pairs"]).ravel()
    assert len(np.unique(model["paper_pairs"], axis=0)) == 22
    assert gaps[:14].tolist() == [1] * 14
    assert gaps[14:].min() > 1
    assert gaps.max() > 2


def test_without_sound_the_nearest_pairs_are_chosen():
    pairs = choose_pairs(np.zeros(SAMPLE_RATE), load_part(PACKAGED, "audio")["paper_bank"])
    assert pairs[14:].tolist() == [[band, band + 2] for band in range(8)]

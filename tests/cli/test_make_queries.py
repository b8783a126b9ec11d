import pytest

from cbcd.cli.app import main
from cbcd.edits import synthetic
from cbcd.evaluation.tables import read_truth
from cbcd.media.write import write_video


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, folder in enumerate(("references", "other")):
        (tmp_path / folder).mkdir()
        write_video(tmp_path / folder / "clip.mp4", *synthetic.footage(seed, 5, size=(96, 54)))

    def run(options):
        with pytest.raises(SystemExit) as exit_:
            main(
                f"make-queries set --references references --other other --side 96 --jobs 1 {options}".split()
            )
        return exit_.value.code

    return run


def test_the_cross_product_of_the_named_edits_is_made(run, tmp_path, capsys):
    assert run("--edits T5,T7 --sounds A1,A2 --count 1") == 0
    transforms = [query.transform for query in read_truth(tmp_path / "set/truth.csv").queries.values()]
    assert transforms == ["T5+A1", "T5+A2", "T7+A1", "T7+A2"]
    assert "Queries: 4" in capsys.readouterr().err


def test_an_unreadable_file_is_named_and_the_set_is_still_made(run, tmp_path, capsys):
    (tmp_path / "references/broken.mp4").write_text("not a video")
    assert run("--family reupload --edits muted --count 1") == 1
    assert "broken.mp4" in capsys.readouterr().err
    assert len(read_truth(tmp_path / "set/truth.csv").copies) == 1


def test_a_mistyped_edit_is_wrong_usage(run, tmp_path, capsys):
    assert run("--edits T11") == 2
    assert "'T11'" in capsys.readouterr().err
    assert not (tmp_path / "set").exists()

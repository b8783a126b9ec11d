import pytest

from cbcd import Index, UsageError
from tests.engine.films import INTRO, film, part
from tests.engine.recordings import write_wav


def spans(copies):
    return [(copy.ref_id, round(copy.query_start), round(copy.query_end), copy.copied) for copy in copies]


def test_an_ignored_intro_goes_and_the_rest_of_the_copy_stays(films):
    index, query = Index(films.index, jobs=1), films.archive / "episode2.mp4"
    before = index.videos()
    assert len(index.query(query)) == 4
    (copy,) = index.query(query, ignore=films.intro)
    assert spans([copy]) == [("episode2.mp4", 4, 10, "both")]
    assert copy.ref_start == pytest.approx(4, abs=0.3)
    assert index.videos() == before


def test_a_copied_picture_under_an_ignored_song_is_still_reported(films):
    copies = Index(films.index, jobs=1).query(films.archive / "dance.mp4", ignore=[films.song])
    assert spans(copies) == [("dance.mp4", 0, 6, "picture")]


def test_a_clip_is_ignored_each_time_it_comes(films, tmp_path):
    query = film(tmp_path / "twice.mp4", part(INTRO, 0, 4), part(8, 0, 2), part(INTRO, 0, 4))
    assert Index(films.index, jobs=1).query(query, ignore=films.intro) == []


def test_a_clip_that_has_changed_is_read_again(recordings, tmp_path):
    index, clip = Index(recordings.index, jobs=1), tmp_path / "clip.wav"
    assert index.query(recordings.query, ignore=write_wav(clip, recordings.sounds["first.wav"])) == []
    assert index.query(recordings.query, ignore=write_wav(clip, recordings.sounds["second.wav"]))


@pytest.mark.parametrize("name", ["missing.mp4", "broken.mp4", "folder"])
def test_a_clip_that_can_not_be_read_is_refused(recordings, tmp_path, name):
    (tmp_path / "broken.mp4").write_text("no video")
    (tmp_path / "folder").mkdir()
    with pytest.raises(UsageError, match=f"can't ignore .*{name}"):
        Index(recordings.index, jobs=1).query(recordings.query, ignore=tmp_path / name)

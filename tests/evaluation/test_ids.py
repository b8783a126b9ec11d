import pytest

from cbcd.core.errors import UsageError
from cbcd.evaluation.ids import match_ids


@pytest.mark.parametrize(
    ("truth", "results", "expected"),
    [
        (["a", "b.mp4", "c.avi"], ["a.mp4", "b", "c.MP4"], ["a", "b.mp4", "c.avi"]),
        (["a.mp4", "a.avi"], ["a.avi"], ["a.avi"]),
        (["a.mp4"], ["a.mp4", "a.avi"], ["a.mp4", "a.avi"]),
        (["cat.1", "cat.3", "cat"], ["cat.1.mp4", "cat.2"], ["cat.1", "cat.2"]),
        (["x/a.mp4"], ["y/a.mp4"], ["y/a.mp4"]),
    ],
)
def test_ids_match_exactly_or_else_without_their_extension(truth, results, expected):
    assert list(match_ids(truth, results).values()) == expected


@pytest.mark.parametrize(("truth", "results"), [(["a"], ["a.mp4", "a.avi"]), (["a.mp4", "a.avi"], ["a"])])
def test_an_ambiguous_stem_is_an_error(truth, results):
    with pytest.raises(UsageError, match=r"'a' .* ambiguous: it may be 'a.avi' or 'a.mp4'"):
        match_ids(truth, results)

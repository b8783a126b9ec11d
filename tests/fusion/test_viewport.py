from types import SimpleNamespace

import numpy as np

from cbcd.core.candidates import Candidate
from cbcd.core.chunk import Window
from cbcd.core.geometry import WHOLE, box, distance
from cbcd.fusion import viewport
from cbcd.fusion.textures import QueryFrames, paired
from cbcd.fusion.viewport import FramesThrough, Viewport, agreeing_part, find_viewport
from cbcd.fusion.zones import Zones

PLAYER, LOGO = Window(0, 50, box(0.125, 0.125, 0.875, 0.875)), Window(0, 50, box(0.5, 0.5, 0.75, 0.75))


def matched_at(*places):
    inliers = np.array([(2.0, x, y, 2.0, x, y) for x, y in places])
    return [Candidate("local", 0, 0.0, 1.0, 5.0, np.ones(50), WHOLE, inliers)]


SPREAD = matched_at((0.2, 0.2), (0.8, 0.2), (0.2, 0.8), (0.4, 0.4))


def test_the_mask_is_inside_the_window_with_the_matches_and_clear_of_the_one_without():
    expected = np.zeros((48, 48))
    expected[8:40, 8:40] = 1
    expected[22:38, 22:38] = 0
    np.testing.assert_array_equal(find_viewport(SPREAD, [PLAYER, LOGO]).mask(WHOLE), expected)


def test_a_window_is_ignored_if_it_parts_the_matches_or_is_gone_or_holds_the_whole_copy():
    part, gone = Window(0, 50, box(0, 0, 0.6, 0.6)), Window(30, 50, PLAYER.geometry)
    assert find_viewport(SPREAD, [part, gone, Window(0, 50, box(0.01, 0.01, 0.99, 0.99))]) is None


def test_a_few_matches_say_nothing_of_windows():
    assert find_viewport(matched_at((0.2, 0.2), (0.3, 0.3)), [PLAYER, LOGO]) is None


def test_faint_detail_beside_a_bright_border_keeps_its_texture_and_the_border_stays_evidence():
    faint = np.random.default_rng(0).integers(60, 70, (2, 48, 48)).astype(np.uint8)
    framed = np.full_like(faint, 250)
    framed[:, 6:42, 6:42] = faint[:, 6:42, 6:42]
    through = FramesThrough(QueryFrames(framed, {}), Viewport((PLAYER.geometry,), ()))
    views = QueryFrames(faint, {}), QueryFrames(framed, {}), through
    true, plain, freed = (view.textures(WHOLE, np.arange(2)) for view in views)
    mask = through.mask(WHOLE)
    assert paired(plain, true, mask).max() < 0.6 < 0.95 < paired(freed, true, mask).min()
    np.testing.assert_array_equal(freed[:, :6], plain[:, :6])


def test_a_trace_gives_the_box_that_agrees_and_the_cover_within_it():
    ref, other = np.random.default_rng(0).standard_normal((2, 8, 48, 48), np.float32)
    query = other.copy()
    query[:, :, 12:] = ref[:, :, 12:]
    query[:, 18:30, 24:36] = other[:, 18:30, 24:36]
    shared = {"pairs_in": lambda *_: np.arange(8), "ref": ref, "mask": np.ones((48, 48), np.float32)}
    found = agreeing_part(SimpleNamespace(query=query, geometry=box(0, 0, 0.5, 0.5), **shared), 0, 32)
    assert distance(*found.frames, box(0.125, 0, 0.5, 0.5)) < 0.015
    assert distance(*found.holes, box(0.25, 0.1875, 0.375, 0.3125)) < 0.015
    assert agreeing_part(SimpleNamespace(query=ref, geometry=WHOLE, **shared), 0, 32) is None


def test_a_cover_that_is_all_margin_is_no_window(monkeypatch):
    everything, sliver = np.ones((48, 48), np.float32), np.zeros((48, 48), np.float32)
    sliver[10:20, 46:] = 1
    monkeypatch.setattr(viewport, "find_zones", lambda *_: Zones(everything - sliver, sliver, 0 * sliver))
    pictures = np.ones((2, 48, 48), np.float32)
    trace = SimpleNamespace(
        pairs_in=lambda *_: np.arange(2), query=pictures, ref=pictures, mask=everything, geometry=WHOLE
    )
    assert agreeing_part(trace, 0, 8) is None

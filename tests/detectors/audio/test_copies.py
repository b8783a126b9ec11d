import numpy as np
import pytest

from cbcd.edits import synthetic
from cbcd.edits.sound import EDITS, change_speed, edit_sound
from cbcd.media.read import read_clip
from cbcd.store.memory import collect
from tests.detectors.audio.sounds import (
    CONVINCING,
    RATE,
    Rig,
    best_run,
    chunk_of,
    cut,
    in_a_room,
    noise,
    programme,
    silence,
    song,
    tones,
)

LONG, SHORT, FILLER = programme(1, 80), programme(2, 15), programme(3, 10)


@pytest.fixture(scope="module")
def rig():
    return Rig({"long": LONG, "mute": (), "short": SHORT})


def embedded(copy):
    return np.concatenate([cut(FILLER, 0, 2), copy, cut(FILLER, 5, 7)])


def pieces(rig, *tracks):
    """(reference, query start, query end, reference start) of each convincing candidate, in query order."""
    found = []
    for name, trace in rig.traces(*tracks, nats=CONVINCING):
        _, start, end = best_run(trace.evidence)
        found.append((name, start, end, trace.speed * start + trace.offset))
    return sorted(found, key=lambda piece: (round(piece[1]), piece[0]))


def near(*expected):
    return [pytest.approx(piece, abs=0.2) for piece in expected]


@pytest.mark.parametrize("edit", EDITS)
def test_finds_three_seconds_under_each_trecvid_edit(rig, edit):
    query = edit_sound(
        embedded(cut(LONG, 20.377, 23.377)), edit, rng=np.random.default_rng(0), sample_rate=RATE
    )
    [(name, trace)] = rig.traces(query, nats=CONVINCING)
    assert (name, trace.speed) == ("long", 1)
    assert trace.offset == pytest.approx(18.377, abs=0.015)


def test_places_a_two_second_copy_across_two_reference_chunks(rig):
    assert pieces(rig, embedded(cut(LONG, 59.004, 61.004))) == near(("long", 2, 4, 59))


@pytest.mark.parametrize("keep_pitch", [False, True])
@pytest.mark.parametrize("speed", [0.8, 0.873, 0.986, 1.004, 25 / 24, 1.111, 1.25])
def test_measures_any_speed_over_the_whole_copy(rig, speed, keep_pitch):
    copy = change_speed(cut(LONG, 10, 40), speed, sample_rate=RATE, keep_pitch=keep_pitch)
    [(name, trace)] = rig.traces(embedded(copy), nats=CONVINCING)
    assert name == "long"
    assert trace.speed == pytest.approx(speed, abs=0.001)
    assert trace.speed * 2 + trace.offset == pytest.approx(10, abs=0.05)
    assert best_run(trace.evidence)[1:] == pytest.approx((2, 2 + 30 / speed), abs=0.25)


@pytest.mark.parametrize("removed", [0.3, 5])
def test_a_cut_copy_gives_a_line_for_each_piece(rig, removed):
    query = np.concatenate([cut(LONG, 10, 25), cut(LONG, 25 + removed, 28 + removed)])
    assert pieces(rig, query) == near(("long", 0, 15, 10), ("long", 15, 18, 25 + removed))


def test_finds_an_excerpt_used_twice_beside_another_reference(rig):
    query = np.concatenate([cut(SHORT, 3, 6), cut(LONG, 70, 74), cut(SHORT, 3, 6)])
    assert pieces(rig, query) == near(("short", 0, 3, 3), ("long", 3, 7, 70), ("short", 7, 10, 3))


def test_finds_every_reference_that_holds_the_sound():
    rig = Rig({f"{n:02}": np.append(noise(n, n / 7), cut(SHORT, 0, 4)) for n in range(20)})
    assert pieces(rig, cut(SHORT, 1, 4)) == near(*((f"{n:02}", 0, 3, 1 + n / 7) for n in range(20)))


def test_any_track_matches_any_track():
    rig = Rig({"dubbed": (silence(0), cut(LONG, 0, 5), SHORT)})
    [(_, trace)] = rig.traces(FILLER, cut(SHORT, 6, 10), nats=CONVINCING)
    assert trace.offset == pytest.approx(6, abs=0.015)
    asked = rig.search(FILLER, cut(SHORT, 6, 10)).compare_sound(0, 6.3, 1, slack=0.5)
    assert asked.offset == pytest.approx(6, abs=0.015) and asked.evidence.sum() > CONVINCING


def test_quiet_16_bit_recordings_match_loud_ones(rig):
    quiet = np.round(SHORT / SHORT.std() * 10 ** (-65 / 20) * 2**15) / 2**15
    assert pieces(rig, cut(quiet, 2, 6)) == near(("short", 0, 4, 2))
    assert pieces(Rig({"quiet": quiet}), cut(SHORT, 2, 6)) == near(("quiet", 0, 4, 2))


def test_hum_and_a_tone_hide_no_copy(rig):
    query = cut(SHORT, 2, 8) / 3 + tones([50], 6, harmonics=20) + tones([1000], 6)
    assert pieces(rig, query) == near(("short", 0, 6, 2))


def test_finds_sound_recorded_from_a_loudspeaker_in_a_room(rig):
    assert pieces(rig, in_a_room(embedded(cut(LONG, 30, 36)), 1)) == near(("long", 2, 8, 30))


@pytest.mark.parametrize("voice", [0, 0.3])
def test_music_over_a_drum_loop_is_found_at_its_own_offset(voice):
    query = cut(song(1, 30), 7, 13) + voice * synthetic.speech(1, 6, sample_rate=RATE)
    [(_, trace)] = Rig({"song": song(1, 30)}).traces(query, nats=CONVINCING)
    assert trace.offset == pytest.approx(7, abs=0.015)


def test_results_do_not_depend_on_the_order_of_postings(rig):
    query = chunk_of(in_a_room(embedded(cut(LONG, 30, 36)), 1))
    twins = {**rig.fingerprints, "twin": rig.fingerprints["long"]}
    one, other = (
        [
            (each.ref, each.offset, each.speed, each.score)
            for each in rig.detector.search(query, [], collect(order)).candidates
        ]
        for order in (twins, dict(reversed(twins.items())))
    )
    assert one == other
    assert {ref for ref, *_ in one} == {0, 3}


@pytest.mark.parametrize("tracks", [(), (silence(0),), (noise(0, 0.003),), (noise(0, 0.15), silence(0))])
def test_no_sound_or_a_moment_of_it_is_ordinary(rig, tracks):
    assert rig.search(*tracks).candidates == []
    assert Rig({"scrap": tracks}).search(SHORT).candidates == []


def test_real_sound_is_found_under_real_speech(shared):
    def sound(path):
        return read_clip(shared / "footage" / path, 0, 30, fps=1, side=32, sample_rate=RATE).sound

    references = {name: sound(f"reference/{name}.mp4") for name in ("football", "drill_258", "moviepy_387")}
    rig, speech, rng = Rig(references), sound("speech/speech0.m4a"), np.random.default_rng(0)
    for name, original in references.items():
        query = edit_sound(cut(original, 5, 11), "A7", rng=rng, sample_rate=RATE, speech=speech)
        best, *_ = traces = rig.traces(query, nats=CONVINCING)
        assert {each for each, _ in traces} == {name}
        assert best[1].offset == pytest.approx(5, abs=0.015)

import numpy as np
import pytest

from cbcd.core.candidates import Candidate
from cbcd.detectors.voting import frame_scores, shortlist, vote

SPEEDS = (1.0, 0.8, 1.25)


def matches(seed, *lines, noise=300):
    """References, query times, reference times and weights: chance matches, then those of each line."""
    rng = np.random.default_rng(seed)
    parts = [[rng.integers(4, size=noise), rng.uniform(0, 40, noise), rng.uniform(0, 100, noise)]]
    for ref, offset, speed, count in lines:
        times = rng.uniform(0, 40, count)
        parts.append([np.full(count, ref), times, speed * times + offset + rng.uniform(-0.2, 0.2, count)])
    refs, query, ref = map(np.concatenate, zip(*parts, strict=True))
    return refs, query, ref, rng.integers(4, 9, len(refs)) / 8


@pytest.mark.parametrize("seed", range(10))
def test_each_references_peak_is_the_best_pair_of_bins_of_a_plain_histogram(seed):
    refs, query, ref, weights = matches(seed, *((at, 13.3 * at - 20, 1, 30) for at in range(4)))
    peaks = vote(refs, query, ref, weights, bin_seconds=0.5, top=9, per_ref=1)
    edges = np.arange(-50, 110, 0.5)
    assert sorted(peak.ref for peak in peaks) == [0, 1, 2, 3]
    for peak in peaks:
        own, offsets = refs == peak.ref, ref - query
        votes = np.histogram(offsets[own], edges, weights=weights[own])[0]
        assert peak.score == (votes[:-1] + votes[1:]).max() == weights[peak.members].sum()
        assert own[peak.members].all()
        mean = np.average(offsets[peak.members], weights=weights[peak.members])
        assert peak.offset == pytest.approx(mean, abs=0.001)


def test_copies_are_found_best_first_each_with_its_own_speed():
    lines = [(2, 31.0, 1.25, 90), (2, -7.0, 1.0, 60), (0, 55.0, 0.8, 30)]
    peaks = vote(*matches(0, *lines), bin_seconds=0.5, top=3, speeds=SPEEDS)
    found = [(peak.ref, peak.offset, peak.speed) for peak in peaks]
    assert np.allclose(found, [line[:3] for line in lines], atol=0.1)


@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_the_matches_changes_nothing(seed):
    refs, query, ref, weights = matches(seed, (1, 5.0, 1, 20))
    columns = refs, query.round(), ref.round(), weights / 3  # With many ties, and sums that would round.

    def outcome(order):
        peaks = vote(*(column[order] for column in columns), bin_seconds=0.5, top=40, speeds=SPEEDS)
        return [(p.ref, p.offset, p.speed, p.score, sorted(order[p.members])) for p in peaks]

    expected = outcome(np.arange(len(refs)))
    assert outcome(np.random.default_rng(seed).permutation(len(refs))) == expected
    members = [member for *_, own in expected for member in own]
    assert len(members) == len(set(members)) > 40


def test_peaks_at_or_under_the_least_score_are_dropped_and_ties_go_to_the_lower_reference():
    refs, times = np.array([5, 5, 3, 3, 1]), np.zeros(5)
    assert [peak.ref for peak in vote(refs, times, times, bin_seconds=1, top=9, least=1)] == [3, 5]
    assert vote(refs[:0], times[:0], times[:0], bin_seconds=1, top=9) == []


def test_frame_scores_share_each_vote_among_the_steps_around_it():
    scores = frame_scores(np.array([0.3, 0.3, 0.7]), np.array([1, 2, 6]), steps=10, spread=3)
    assert scores.tolist() == [0, 0, 1, 1, 1, 0, 2, 2, 2, 0]


def test_echoes_of_a_long_copy_do_not_crowd_out_a_short_one():
    echoes = [Candidate("local", 0, offset, 1, 50 - offset, np.array([1, 1, 0])) for offset in range(5)]
    short = Candidate("local", 1, 0, 1, 10, np.array([0, 0, 1]))
    assert [(each.ref, each.score) for each in shortlist([short, *echoes], 3)] == [(0, 50), (0, 49), (1, 10)]

"""Database search and fingerprint matching (Lee et al., section III-C).

The lookup table is keyed by the 16 bits that boosting chose first, and its payload is the rest of the code.
Matching is equation 12 taken step by step: a step scores by how far its Hamming distance lies under the
threshold, so a stretch has a positive sum when its mean distance passes. That frees the query's length.
"""

from collections.abc import Sequence

import numpy as np

from cbcd.core.fingerprints import PAGE_BITS, Postings, PostingTable
from cbcd.core.kernels import inline, kernel
from cbcd.core.timeline import FPS, TICKS
from cbcd.detectors.postings import Hits, find_lists, resolve

KEY_BITS = 16

CONFLICT_COST = 3.0
"""What a block that moves the other way takes off. Unrelated moments conflict half the time."""

_FEW_BLOCKS = 3
"""Added to the count of a step's moving blocks, so that one or two say little."""


def hamming_threshold(unrelated: np.ndarray, false_positive_rate: float) -> float:
    """The paper's gamma in bits a step, from evenly spaced quantiles of the distance of unrelated pairs.

    At least one bit, so that equal codes pass whatever footage the model has learned from.
    """
    return max(float(np.quantile(unrelated, false_positive_rate)), 1.0)


def as_postings(codes: np.ndarray, steps: np.ndarray) -> Postings:
    """The lookup table's rows for the codes at those steps of a chunk."""
    rest = (codes >> KEY_BITS).astype("<u2").view(np.uint8).reshape(-1, 2)
    return Postings(codes % 2**KEY_BITS, (steps * (TICKS // FPS)).astype(np.uint32), rest)


def near_codes(
    tables: Sequence[PostingTable],
    codes: np.ndarray,
    flips: np.ndarray,
    *,
    radius: int,
    keep: int,
    limit: int,
) -> tuple[Hits, np.ndarray]:
    """Postings within ``radius`` bits of each code, and their distances.

    Each key is probed with every combination of its ``(n, k)`` ``flips``. A code gets its ``keep`` nearest
    postings and all that tie with the last, so that their order plays no part.
    """
    keys = codes[:, None] % 2**KEY_BITS
    for flip in flips.T:
        keys = np.concatenate([keys, keys ^ flip[:, None]], axis=1)
    lists = find_lists(tables, keys.ravel(), limit=limit)
    differences = keys ^ codes[:, None]
    found = [
        _scan(differences, ranges, table.payload, table.positions, table.page_refs, radius, keep)
        for table, ranges in zip(tables, lists, strict=True)
    ]
    hits, rows = resolve(tables, found, width=2)
    distances = rows[:, 2]
    counts = np.bincount(hits.rows * (radius + 1) + distances, minlength=len(codes) * (radius + 1))
    counts = counts.reshape(len(codes), radius + 1)
    kept = (counts.cumsum(axis=1) - counts < keep)[hits.rows, distances]
    return Hits(hits.rows[kept], hits.refs[kept], hits.ticks[kept], hits.payload[kept]), distances[kept]


@inline
def _ones(word: np.uint32) -> np.int32:
    """The number of set bits. The compiler knows this form, and uses the processor's instruction."""
    bits = np.uint64(np.uint32(word))
    bits -= (bits >> np.uint64(1)) & np.uint64(0x5555555555555555)
    bits = (bits & np.uint64(0x3333333333333333)) + ((bits >> np.uint64(2)) & np.uint64(0x3333333333333333))
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int32((bits * np.uint64(0x0101010101010101)) >> np.uint64(56))


@kernel("u4[:,:] i8[:,:] u1[:,:] u4[:] i4[:] i8 i8")
def _scan(
    differences: np.ndarray,
    ranges: np.ndarray,
    payload: np.ndarray,
    positions: np.ndarray,
    page_refs: np.ndarray,
    radius: int,
    keep: int,
) -> np.ndarray:
    """Rows of (code's row, table's row, distance) that include each code's nearest postings in one table.

    ``differences`` are the codes XOR the keys probed. The radius closes in as near postings turn up.
    """
    rows, probes = differences.shape
    found, count = np.empty((rows * keep, 3), np.int64), 0
    rests, tally = payload.ravel(), np.zeros(radius + 1, np.int64)
    for row in range(rows):
        room = count
        for probe in range(row * probes, (row + 1) * probes):
            room += ranges[probe, 1] - ranges[probe, 0]
        if room > len(found):
            found = np.concatenate((found, np.empty((room, 3), np.int64)))
        tally[:], reach, within = 0, radius, 0
        for probe in range(probes):
            first, last = ranges[row * probes + probe]
            listed = rests[2 * first : 2 * last]
            for at in range(len(listed) // 2):
                rest = np.uint32(listed[2 * at]) | np.uint32(listed[2 * at + 1]) << 8
                distance = _ones(differences[row, probe] ^ (rest << KEY_BITS))
                if distance > reach:
                    continue
                page = positions[first + at] >> PAGE_BITS
                if page < len(page_refs) and page_refs[page] >= 0:
                    found[count, 0], found[count, 1], found[count, 2] = row, first + at, distance
                    count, within = count + 1, within + 1
                    tally[distance] += 1
                    while within - tally[reach] >= keep:
                        reach, within = reach - 1, within - tally[reach]
    return found[:count]


@kernel("u4[:,:] u4[:,:] i8[:,:] i8 f4 b1")
def line_scores(
    query: np.ndarray, ref: np.ndarray, paths: np.ndarray, shifts: int, threshold: float, motion: bool
) -> np.ndarray:
    """``(paths, shifts)``: the sum of the best stretch along each line. A blank step adds nothing.

    ``query`` is ``(n, 3)`` words and ``ref`` ``(3, m)``. Step ``t`` meets step ``paths[p, t] + shift``.
    With ``motion``, a step also scores by the share of its moving blocks that move alike.
    """
    best, running = np.zeros((len(paths), shifts), np.float32), np.empty(shifts, np.float32)
    for path in range(len(paths)):
        running[:] = 0
        for step in range(len(query)):
            code, not_falling, not_rising = query[step, 0], query[step, 1], query[step, 2]
            ours, at = not_falling ^ not_rising, paths[path, step]
            codes, ref_not_falling, ref_not_rising = ref[0, at:], ref[1, at:], ref[2, at:]
            for shift in range(shifts if not_falling | not_rising else 0):
                theirs = ref_not_falling[shift] ^ ref_not_rising[shift]
                against = np.float32(_ones(ours & theirs & (not_falling ^ ref_not_falling[shift])))
                alike = np.float32(_ones(ours & theirs)) - np.float32(CONFLICT_COST) * against
                score = np.float32(1) - np.float32(_ones(code ^ codes[shift])) / threshold
                score += np.float32(motion) * alike / np.float32(_ones(ours | theirs) + _FEW_BLOCKS)
                score = score if ref_not_falling[shift] | ref_not_rising[shift] else np.float32(0)
                running[shift] = max(running[shift] + score, np.float32(0))
                best[path, shift] = max(best[path, shift], running[shift])
    return best

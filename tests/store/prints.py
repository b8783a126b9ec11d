"""Random fingerprints, and a plain reading of them to hold collections against."""

import numpy as np

from cbcd.core.fingerprints import PAGE_BITS, Fingerprints, Postings

POSTINGS = {"words": (50_000, 8), "hashes": (2**32, 0)}
SEQUENCES = ("thumbs", "bits")


def random_prints(seed, seconds, *, start=0, rows=40):
    """Chunks of a minute. Every third seed has no hashes and no bits, like a silent video."""
    rng, chunks = np.random.default_rng([seed, start]), []
    for at in range(start, start + seconds, 60):
        owned = min(60, start + seconds - at)
        postings = {
            name: Postings(
                rng.integers(0, top, rows, dtype=np.uint32),
                rng.integers(0, owned * 100, rows, dtype=np.uint32),
                rng.integers(0, 256, (rows, width), dtype=np.uint8),
            )
            for name, (top, width) in POSTINGS.items()
        }
        sequences = {
            "thumbs": rng.integers(0, 256, (owned, 3, 3 + seed % 2), dtype=np.uint8),
            "bits": rng.integers(0, 2**32, owned, dtype=np.uint32),
        }
        if seed % 3 == 0:
            del postings["hashes"], sequences["bits"]
        chunks.append(Fingerprints(float(at), float(owned), postings, sequences))
    return chunks


def expected(videos):
    """What ``{id: chunks}`` holds, in the form of `contents`."""
    found = []
    for video_id, chunks in videos.items():
        for chunk in chunks:
            for name, rows in chunk.postings.items():
                for key, tick, payload in zip(rows.keys, rows.ticks, rows.payload, strict=True):
                    found.append(
                        (video_id, name, round(chunk.start * 100) + int(tick), int(key), bytes(payload))
                    )
            for name, piece in chunk.sequences.items():
                found.append((video_id, name, chunk.start, piece.shape, piece.tobytes()))
    return sorted(found)


def contents(collection):
    """Every posting that a look-up through the directory reaches, and every sequence."""
    found = []
    for name in POSTINGS:
        for table in collection.tables(name):
            assert (np.diff(table.keys.astype(np.int64)) >= 0).all()
            for row, (key, position) in enumerate(
                zip(table.keys.tolist(), table.positions.tolist(), strict=True)
            ):
                assert table.directory[key >> table.shift] <= row < table.directory[(key >> table.shift) + 1]
                page, tick = divmod(position, 2**PAGE_BITS)
                if (ref := table.page_refs[page]) >= 0:
                    tick += int(table.page_ticks[page])
                    found.append((collection.ids[ref], name, tick, key, bytes(table.payload[row])))
    for ref, video_id in enumerate(collection.ids):
        for name in SEQUENCES:
            for start, piece in collection.pieces(name, ref, 0, np.inf):
                found.append((video_id, name, start, piece.shape, piece.tobytes()))
    return sorted(found)

import pytest

from cbcd.edits.sources import survey
from tests.accuracy.bench import Bench, Video

# Clips of the tuning part: a rider, a street, dogs, a kitchen, a dance, a match.
REAL = ("avset_095", "rx_461", "dogs_long", "vllama2_028", "askany_290", "football")


@pytest.fixture(scope="session")
def clips(shared):
    return {name: shared / "footage" / "reference" / f"{name}.mp4" for name in REAL}


@pytest.fixture(scope="session")
def sources(shared):
    return survey([shared / "footage" / "train"])[0]


@pytest.fixture(scope="session")
def real(clips):
    return Bench(clips)


@pytest.fixture(scope="session")
def filler(shared):
    """Forty seconds that copy none of the references."""
    return Video.read(shared / "footage" / "other" / "echo_627.mp4", 2, 42)

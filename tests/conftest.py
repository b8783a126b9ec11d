import os
from pathlib import Path

import pytest
from hypothesis import settings

# Each core has a test process already; threads within them would only wait for each other.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real footage beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "footage").is_dir():
        pytest.skip("needs the real footage in ../shared, which is not part of the project")
    return folder

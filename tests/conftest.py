from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real footage beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "footage").is_dir():
        pytest.skip("needs the real footage in ../shared, which is not part of the project")
    return folder

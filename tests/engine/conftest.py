import os

import pytest

from tests.engine.films import films as films
from tests.engine.recordings import recordings as recordings
from tests.engine.text_media import TextMedia
from tests.media.conftest import server as server


@pytest.fixture
def media(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    return TextMedia(tmp_path, monkeypatch)

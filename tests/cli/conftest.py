from tests.engine.recordings import recordings as recordings

from tests.engine.films import films as films

"""The files of a query set: a folder, or a table that pairs pictures with sounds."""

from pathlib import Path

from cbcd import QueryFiles, UsageError
from cbcd.evaluation.sheet import read_rows
from cbcd.evaluation.tables import read_text
from cbcd.media.scan import MediaFile, find_media


def media_in(path: Path) -> list[MediaFile]:
    """Raises `UsageError` if there is none, or if a part can't be listed: a score must cover all."""
    found = find_media([path])
    for unreadable, cause in found.errors:
        raise UsageError(f"{unreadable}: {cause}")
    if not found.files:
        raise UsageError(f"{path} holds no media file")
    return found.files


def read_queries(path: Path) -> list[QueryFiles]:
    """A CSV file has the columns ``query_id``, ``picture`` and ``sound``, with paths from its own folder."""
    if path.suffix.lower() != ".csv":
        return [QueryFiles(file.id, file.path) for file in media_in(path)]
    queries: dict[str, QueryFiles] = {}
    for row in read_rows(read_text(path), str(path), required=("query_id", "picture", "sound"), numeric=()):
        files = {side: path.parent / row.text(side) for side in ("picture", "sound") if row.text(side)}
        for side, file in files.items():
            if not file.is_file():
                raise row.wrong(side, f"{file} is not a file")
        if not files:
            raise row.wrong("picture", "name a picture file, a sound file or both")
        if not (query_id := row.text("query_id")) or query_id in queries:
            raise row.wrong("query_id", "each row needs an id of its own")
        queries[query_id] = QueryFiles(
            query_id, files.get("picture", files.get("sound", "")), files.get("sound")
        )
    if not queries:
        raise UsageError(f"{path} lists no query")
    return list(queries.values())

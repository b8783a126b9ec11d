"""A page of `cbcd explain` for each miss and false alarm of a run."""

import logging
from collections.abc import Sequence
from pathlib import Path

from cbcd import Index, MediaError, QueryFiles
from cbcd.cli.console import progress_bar
from cbcd.core.settings import Config
from cbcd.evaluation.hits import Trial
from cbcd.evaluation.ids import match_ids
from cbcd.report.explain import write_explanation
from pipelines import saved

_log = logging.getLogger("cbcd")


def explain_errors(
    index: Index, queries: Sequence[QueryFiles], errors: Sequence[Trial], config: Config, folder: Path
) -> dict[Trial, Path]:
    """The page of each error whose query can be read. Pages that still hold are kept, and the rest erased."""
    videos, files = index.videos(), {query.id: query for query in queries}
    segments = {trial: segment for trial in errors if (segment := trial.truth or trial.result)}
    # The errors have the truth's spelling of the ids.
    query_ids = match_ids(files, (trial.query_id for trial in errors))
    ref_ids = match_ids((video.id for video in videos), (segment.ref_id for segment in segments.values()))
    search = saved.key(
        str(index.path),
        [(video.id, video.sha256) for video in videos],
        index.settings(config=config).as_config(),
        saved.code_key("report"),
    )

    folder.mkdir(parents=True, exist_ok=True)
    pages = {}
    with progress_bar("Explaining") as progress:
        for done, (trial, segment) in enumerate(segments.items()):
            progress(done, len(segments))
            if (query := files.get(query_ids[trial.query_id])) is None:
                continue
            ref_id = ref_ids[segment.ref_id]
            page = folder / f"{saved.key(search, saved.query_key(query), ref_id)}.html"
            try:
                if not page.exists():
                    write_explanation(page, index, index.explain(query, ref=ref_id, config=config), jobs=1)
            except MediaError as error:
                _log.warning("Not explained: %s", error)
            else:
                pages[trial] = page
    for stale in set(folder.glob("*.html")) - set(pages.values()):
        stale.unlink()
    return pages

"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

IndexPath = Annotated[Path, Argument(metavar="INDEX", help="The folder of the index.", readable=False)]
MediaPaths = Annotated[list[Path], Argument(metavar="PATH...", help="Files and folders.", readable=False)]
Modalities = Annotated[
    str | None,
    Option(metavar="LIST", help="Some of global,local,audio,spb; by default all that the index has."),
]
ConfigFile = Annotated[Path | None, Option("--config", metavar="FILE", help="A TOML file of settings.")]
Profile = Annotated[str | None, Option(metavar="balanced|nofa", help="nofa misses more, and errs less.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Worker processes; by default one for each core.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")]
ModelFolder = Annotated[
    Path | None, Option("--model", metavar="DIR", help="A model from `cbcd train`, for the packaged one.")
]
OutputFile = Annotated[
    Path | None, Option("--output", metavar="FILE", help="Write here instead of to stdout.", readable=False)
]
ReportFile = Annotated[
    Path | None,
    Option("--report", metavar="FILE.html", help="Also write a page with the evidence.", readable=False),
]
IgnoredClips = Annotated[
    list[Path] | None,
    Option(
        metavar="PATH",
        help="A clip, or a folder of clips, whose stretches are not reported. Repeatable.",
        readable=False,
    ),
]

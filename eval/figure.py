"""Make the README's picture of the report, from films of the Blender Foundation (CC BY).

    python -m eval.figure ../shared/footage/train docs/figures/report.png --out out/figure

It prints the query's table, and needs Chromium on the PATH.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from cbcd.edits.picture import edit_picture
from cbcd.media.read import Clip, read_clip
from cbcd.media.write import write_video

FPS, SIDE, SAMPLE_RATE = 24, 320, 16_000
PAGE_SIZE = "1240,1020"
REFERENCES = {
    "big-buck-bunny.mp4": "bbb_full_180p.mp4",
    "caminandes.mp4": "caminandes3.mp4",
    "tears-of-steel.mp4": "tos_battle.mp4",
}
BACKGROUND = "elephants_dream_a.mp4"


class Upload(NamedTuple):
    """Seconds of a reference, edited, after ``lead`` seconds of the background film."""

    ref: str
    start: int
    stop: int
    edits: tuple[str, ...]
    lead: int = 0


UPLOADS = {
    "filmed.mp4": Upload("big-buck-bunny.mp4", 84, 98, ("camcording",)),
    "reaction.mp4": Upload("caminandes.mp4", 36, 48, ("mirror", "inset"), lead=6),
    "zoomed.mp4": Upload("tears-of-steel.mp4", 32, 44, ("zoom",)),
}


def write_upload(path: Path, upload: Upload, films: Path) -> None:
    def clip(name: str, start: int, stop: int) -> Clip:
        return read_clip(films / name, start, stop, fps=FPS, side=SIDE, sample_rate=SAMPLE_RATE)

    copied, other = clip(REFERENCES[upload.ref], upload.start, upload.stop), clip(BACKGROUND, 10, 30).frames
    lead = upload.lead * FPS
    edited = edit_picture(
        copied.frames, *upload.edits, rng=np.random.default_rng(1), fps=FPS, other=other[lead:]
    )
    frames = [*other[:lead], *edited.frames]
    sound = np.pad(copied.sound, (upload.lead * SAMPLE_RATE, 0)) if len(copied.sound) else None
    write_video(path, frames, sound, fps=FPS, sample_rate=SAMPLE_RATE)


def screenshot(page: Path, picture: Path) -> None:
    """A palette keeps the file small."""
    shot = page.with_suffix(".png")
    # The sandbox refuses to start as root, and the page is our own and has no script.
    flags = [
        "--headless",
        "--no-sandbox",
        "--disable-background-networking",
        "--hide-scrollbars",
        "--disable-lcd-text",
    ]
    command = ["chromium", *flags, f"--window-size={PAGE_SIZE}", f"--screenshot={shot}", page.as_uri()]
    subprocess.run(command, check=True, capture_output=True)
    Image.open(shot).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=3).save(
        picture, optimize=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("films", type=Path, help="the folder that holds the films")
    parser.add_argument("picture", type=Path, help="the PNG file to write")
    parser.add_argument("--out", type=Path, default=Path("out/figure"), help="where the work goes")
    arguments = parser.parse_args()
    out = arguments.out.absolute()
    for folder in ("films", "uploads"):
        (out / folder).mkdir(parents=True, exist_ok=True)
    for name, source in REFERENCES.items():
        shutil.copyfile(arguments.films / source, out / "films" / name)
    for name, upload in UPLOADS.items():
        write_upload(out / "uploads" / name, upload, arguments.films)
    for command in ("index films.cbcd films", "query films.cbcd uploads --report report.html"):
        subprocess.run([sys.executable, "-m", "cbcd", *command.split(), "--jobs=1"], cwd=out, check=True)
    screenshot(out / "report.html", arguments.picture)


if __name__ == "__main__":
    main()

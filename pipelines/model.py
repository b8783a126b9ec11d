"""Train the packaged model: fingerprints on one folder, and the confidence on that and more."""

import argparse
from pathlib import Path

from cbcd.cli.console import progress_bar
from cbcd.core.model import PACKAGED, save_part
from cbcd.edits.sources import survey
from cbcd.training.calibration import fit_calibration
from cbcd.training.examples import Gatherer
from cbcd.training.model import train_fingerprints
from pipelines.command import run_recipe

FINGERPRINT_SEED, QUERY_SEED = 0, 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", type=Path, required=True, help="footage for words, codebooks and filters")
    parser.add_argument(
        "--tuning", type=Path, required=True, help="a folder with reference, other and speech"
    )
    parser.add_argument("--work", type=Path, required=True, help="where query sets are kept, and used again")
    parser.add_argument("--calibration-only", action="store_true", help="keep the detectors' parts")
    arguments = parser.parse_args()
    if not arguments.calibration_only:
        with progress_bar("Training") as progress:
            sources, _ = survey([arguments.train])
            train_fingerprints(sources, PACKAGED, seed=FINGERPRINT_SEED, jobs=None, progress=progress)
    other, speech = ([arguments.tuning / pool] for pool in ("other", "speech"))
    gatherer = Gatherer(PACKAGED, other, speech, arguments.work, QUERY_SEED, jobs=None)
    with progress_bar("Calibrating") as progress:
        examples = gatherer.gather([arguments.tuning / "reference", arguments.train], progress)
    save_part(PACKAGED, "calibration", fit_calibration(examples, present=None))


if __name__ == "__main__":
    run_recipe(main)

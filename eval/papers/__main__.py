"""Runs the named experiments, or all, and writes the tables of each beside its plots."""

import argparse
import pkgutil
import time
from importlib import import_module
from pathlib import Path


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    modules = {name: import_module(f"eval.papers.{name}") for name in names if name != "__main__"}
    experiments = {name: module.run for name, module in modules.items() if hasattr(module, "run")}
    parser = argparse.ArgumentParser(prog="python -m eval.papers", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(experiments)}")
    parser.add_argument("--footage", type=Path, default=Path("../shared/footage"))
    parser.add_argument("--out", type=Path, default=Path("out/papers"))
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(experiments):
        parser.error(f"no experiment is called {min(unknown)}; choose from {', '.join(experiments)}")
    if not (arguments.footage / "train").is_dir():
        parser.error(f"{arguments.footage} must hold the folders train, reference and other")
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name in arguments.names or experiments:
        started = time.process_time()
        tables = experiments[name](arguments.footage, arguments.out)
        (arguments.out / f"{name}.md").write_text(tables, encoding="utf-8")
        print(f"## {name} ({time.process_time() - started:.0f} s of CPU)\n\n{tables}", flush=True)


if __name__ == "__main__":
    main()

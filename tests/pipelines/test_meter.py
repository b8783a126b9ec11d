import time

from joblib import Parallel, delayed
from joblib.externals.loky import get_reusable_executor

from pipelines.meter import Meter


def burn(seconds):
    until = time.process_time() + seconds
    while time.process_time() < until:
        pass


def test_workers_that_made_the_queries_are_not_charged_to_the_search(tmp_path):
    Parallel(2)(delayed(burn)(0.5) for _ in range(2))
    meter = Meter(tmp_path / "cpu.json")
    with meter.measuring(local=True) as lengths:
        get_reusable_executor(reuse=True).shutdown()  # As when they have been idle for long.
        lengths.append(1)
    assert meter.cost < 1

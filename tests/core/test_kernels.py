import os
import subprocess
import sys

import pytest

LOOPS = """
from cbcd.core.kernels import kernel

@kernel("i8")
def double(value):
    return 2 * value

@kernel("i8*2")
def doubled_sum(values):
    return double(values[0]) + double(values[1])
"""

SESSION = """
import logging, sys
logging.basicConfig(stream=sys.stdout, format="%(message).9s")
import loops
print("imported")
print(loops.doubled_sum((1, 20)))
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "loops.py").write_text(LOOPS)
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    command = [sys.executable, "-c", SESSION]
    return lambda: subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()


def test_kernels_are_compiled_at_the_first_import_and_again_if_the_cache_is_lost(run, tmp_path):
    assert run() == ["Compiling", "imported", "42"]
    assert run() == ["imported", "42"]
    for code in tmp_path.rglob("*.nb?"):
        code.unlink()
    assert run() == ["imported", "Compiling", "42"]

import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def checked_run():
    """Random frames with every index checked. It compiles the engine afresh, so it takes long."""
    with subprocess.Popen(
        [sys.executable, HERE / "random_frames.py", "0", "80"],
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1", "PYTHONPATH": str(HERE.parent)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        yield process
        process.kill()


@pytest.fixture(scope="session", autouse=True)
def start_it_beside_the_other_tests(request):
    if any("checked_run" in item.fixturenames for item in request.session.items):
        request.getfixturevalue("checked_run")

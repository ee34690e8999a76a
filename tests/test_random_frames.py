import os
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def test_mixed_frames_end_in_a_result_or_a_refusal_with_every_index_checked():
    run = subprocess.run(
        [sys.executable, HERE / "random_frames.py", "0", "72"],
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1", "PYTHONPATH": str(HERE.parent)},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert int(re.search(r"(\d+) results", run.stdout)[1]) >= 30

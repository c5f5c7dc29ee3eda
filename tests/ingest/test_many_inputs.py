"""A model with more inputs than pandas likes in one frame."""

import subprocess
import sys

import pandas as pd

from tests.support.stays import make_stays


def test_a_run_with_over_a_hundred_inputs_prints_no_warning_of_pandas(project):
    stays = make_stays(1, 100)
    inputs = pd.DataFrame({f"x{n}": stays["age"] + n for n in range(110)})
    project.load(pd.concat([stays, inputs], axis=1)).configure(features={"numeric": list(inputs)})
    command = [sys.executable, "-m", "monitor", "run", "--as-of", "2025-01-14"]
    done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True)
    assert done.returncode == 0 and "read 100 predictions" in done.stdout + done.stderr
    assert "fragmented" not in done.stderr

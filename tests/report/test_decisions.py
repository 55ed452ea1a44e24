import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.mark.skipif(not shutil.which("node"), reason="there is no node on PATH")
def test_the_logic_of_decisions():
    tests = Path(__file__).with_name("decisions.test.mjs")
    outcome = subprocess.run(["node", "--test", tests], capture_output=True, text=True)
    assert outcome.returncode == 0, outcome.stdout

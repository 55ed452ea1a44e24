import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("dubio", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("dubio")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real data, which is not part of the repository."""
    folder = Path(os.environ.get("DUBIO_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not (folder / "wheat_seeds.csv").exists():
        pytest.skip("the real data sets are absent: set DUBIO_DATA to their folder")
    return folder

import os
import zlib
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


@pytest.fixture(autouse=True)
def embedding_cache(tmp_path_factory, monkeypatch, request):
    """No test reads or fills the user's own cache. The folder is made when it is first used."""
    folder = tmp_path_factory.getbasetemp() / f"cache-{zlib.crc32(request.node.nodeid.encode())}"
    monkeypatch.setenv("DUBIO_CACHE", str(folder))
    return folder


@pytest.fixture(scope="session")
def real_text_model():
    """Tests download nothing, so they need the default model to be here already."""
    from huggingface_hub import try_to_load_from_cache

    from dubio.features.pretrained._text import DEFAULT_MODEL

    if not isinstance(try_to_load_from_cache(DEFAULT_MODEL, "onnx/model.onnx"), str):
        pytest.skip(f"{DEFAULT_MODEL} is absent: any run with --text downloads it")

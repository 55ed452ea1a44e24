import threading

import pytest

from dubio.papers.brand import _compiling, _gibbs_sweep


def test_an_interrupt_stops_the_compiler_and_leaves_it_usable(monkeypatch):
    pulled = threading.Event()

    class WatchedBrake(_compiling._Brake):
        is_pulled = property(lambda _: pulled.is_set(), lambda *_: pulled.set())

    class WatchedPool(_compiling.ThreadPoolExecutor):
        def submit(self, work):
            future = super().submit(work)
            future.result = interrupted
            return future

    def interrupted():
        raise KeyboardInterrupt

    double = _compiling.numba.njit(lambda x: 2 * x)

    def work():
        pulled.wait(30)
        return double(1)

    monkeypatch.setattr(_compiling, "_Brake", WatchedBrake)
    monkeypatch.setattr(_compiling, "ThreadPoolExecutor", WatchedPool)
    with pytest.raises(KeyboardInterrupt):
        _compiling.first_call(work)
    assert pulled.is_set()
    assert double.signatures == []
    assert double(1) == 2


def test_machine_code_is_cached_under_the_edition_of_the_source():
    assert str(_compiling._EDITION) in _gibbs_sweep.run_sweeps._cache._impl.filename_base

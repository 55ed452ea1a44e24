"""How the sampler's inner loops are compiled, and their machine code cached."""

import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.resources import files
from typing import TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable)

# numba's cache outlives an upgrade, names the arguments' classes, and misses an edit to a function in
# another file. So each version of the sampler's source has cache files of its own.
_SOURCES = [file.read_bytes() for file in files(__package__).iterdir() if file.name.startswith("_gibbs")]
_EDITION = zlib.crc32(b"".join(sorted(_SOURCES)))


def compiled(function: Function) -> Function:
    """Compile on first call, release the GIL, and cache the machine code if there is somewhere to."""
    function.__qualname__ += f"_{_EDITION}"
    # Reassociation lets sums use vector instructions. Full fastmath would assume that -inf never occurs.
    dispatcher = numba.njit(nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})(function)
    with suppress(RuntimeError):  # no folder is writable
        dispatcher.enable_caching()
    return cast(Function, dispatcher)


class _Brake(event.Listener):
    """Once pulled, it stops the compiler at its next pass."""

    is_pulled = False

    def on_start(self, _: event.Event) -> None:
        if self.is_pulled:
            raise KeyboardInterrupt

    def on_end(self, _: event.Event) -> None:
        pass


def first_call(work: Callable[[], object]) -> None:
    """Run ``work``, which may compile, so that Ctrl-C ends it cleanly.

    On the main thread the interrupt can land in one of LLVM's callbacks, which swallows it.
    """
    brake = _Brake()
    with event.install_listener("numba:run_pass", brake), ThreadPoolExecutor(1) as pool:
        try:
            pool.submit(work).result()
        except KeyboardInterrupt:
            brake.is_pulled = True
            raise

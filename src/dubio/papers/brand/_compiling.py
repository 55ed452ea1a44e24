"""How the sampler's inner loops are compiled.

numba's cache notices an edit only in a function's own file. After changing a compiled function,
touch the files that import it. The cache also names the arguments' types, and outlives an upgrade,
so `Target` and `State` must keep their names and module.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable)
Result = TypeVar("Result")


def compiled(function: Function) -> Function:
    """Compile on first call, release the GIL, and cache the machine code if there is somewhere to."""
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


def first_call(work: Callable[[], Result]) -> Result:
    """Run ``work``, which may compile, so that Ctrl-C ends it cleanly.

    On the main thread the interrupt can land in one of LLVM's callbacks, which swallows it.
    """
    brake = _Brake()
    with event.install_listener("numba:run_pass", brake), ThreadPoolExecutor(1) as pool:
        try:
            return pool.submit(work).result()
        except KeyboardInterrupt:
            brake.is_pulled = True
            raise

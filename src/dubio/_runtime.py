"""Seeds, threads and progress, as every estimator uses them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import TypeAlias, TypeVar

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils import check_random_state
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")
RandomState: TypeAlias = int | np.random.RandomState | None
Advance: TypeAlias = Callable[[int], None]  # told how many more steps are done
CHUNK_ROWS = 2048


def seed_of(random_state: RandomState) -> int:
    return int(check_random_state(random_state).randint(2**31 - 1))


def generator(random_state: RandomState) -> np.random.Generator:
    """NumPy's generator for a scikit-learn ``random_state``."""
    return np.random.default_rng(seed_of(random_state))


def n_threads(n_jobs: int | None) -> int:
    """How many threads ``n_jobs`` asks for. None means one per core."""
    return effective_n_jobs(-1 if n_jobs is None else n_jobs)


@cache
def _native_pools() -> ThreadpoolController:
    return ThreadpoolController()  # finding the libraries takes longer than many a small fit


def blas_threads(n: int) -> AbstractContextManager[object]:
    """Hold BLAS to ``n`` threads. The limit is process-wide, so set it outside worker threads."""
    return _native_pools().limit(limits=n, user_api="blas")


def thread_map(work: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None) -> Iterator[Result]:
    """Yield ``work(item)`` in the items' order, from threads that each use one BLAS thread.

    Only a few items are in flight at once, which bounds memory and lets Ctrl-C end the run as
    soon as those finish. Keep each item under about a second of work.
    """
    threads = n_threads(n_jobs)
    with blas_threads(1):
        if threads == 1:
            yield from map(work, items)
            return
        pool = ThreadPoolExecutor(threads)
        pending: deque[Future[Result]] = deque()
        try:
            for item in items:
                pending.append(pool.submit(work, item))
                if len(pending) > 2 * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def map_rows(work: Callable[[np.ndarray], np.ndarray], X: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """``work(X)`` for a function that treats each row alone, done a chunk at a time."""
    chunks = [X[first : first + CHUNK_ROWS] for first in range(0, len(X), CHUNK_ROWS)]
    return np.concatenate(list(thread_map(work, chunks, n_jobs if len(chunks) > 1 else 1)))


def no_progress(steps: int) -> None:
    """The `Advance` that tells no one."""


@contextmanager
def progress(description: str, total: int | None, verbose: bool | int) -> Iterator[Advance]:
    """Show a bar on stderr while the block runs, if ``verbose``. A total of None is open-ended."""
    if not verbose:
        yield no_progress
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(description, total=total)
        yield lambda steps: bar.advance(task, steps)

"""Running a streamed batch's passes on a dask.distributed cluster.

Workers read their own parts and send back summaries. Nothing is scattered: every task can be
computed again from what the scheduler holds, so losing a worker costs only time.
"""

import pickle
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any

from .. import __version__
from .._errors import InputError
from .._runtime import thread_map
from .._wording import quote
from ..features._source import Runner

CONNECT_SECONDS = 5
WORKER_SECONDS = 60  # to wait on a cluster that has no workers, as while they start or restart
TASKS_PER_THREAD = 4  # in flight: enough to keep the workers busy, and a bound on the summaries held


def runner(address: str | None, n_jobs: int | None) -> AbstractContextManager[Runner]:
    """The cluster at that address, or else this machine's threads."""
    return cluster_runner(address) if address else nullcontext(partial(thread_map, n_jobs=n_jobs))


@contextmanager
def cluster_runner(address: str) -> Iterator[Runner]:
    """Connect to a scheduler, and yield the `Runner` that uses its workers."""
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError
    except ImportError:
        raise InputError('--scheduler needs Dask. Install the extra: pip install ".[dask]".') from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answered at {quote(address, 200)} ({error}). "
            "Check the address, and that `dask scheduler` is running there."
        ) from None
    try:
        with client:
            yield partial(_run, client)
    except KilledWorker:
        raise InputError(
            "Worker after worker died on the same part of the table. Give each at least 1 GB a thread."
        ) from None
    except (CancelledError, CommClosedError):
        raise InputError(
            f"Lost the Dask scheduler at {quote(address, 200)}. Start it, and run again."
        ) from None


def _run(client: Any, work: Callable[[Any], Any], parts: Iterable[Any]) -> Iterator[Any]:
    most_pending = TASKS_PER_THREAD * _threads(client)
    expected = __version__

    def apply(work: bytes, part: bytes) -> tuple[str | None, Any]:
        """Nested, and so sent by value: a worker meets nothing of dubio's before its version is checked."""
        try:
            from dubio import __version__ as found
        except ImportError:
            return None, None
        return found, pickle.loads(work)(pickle.loads(part)) if found == expected else None

    shared = client.submit(bytes, pickle.dumps(work), pure=False)  # sent once, not with every part
    pending: deque[Any] = deque()
    for part in parts:
        pending.append(client.submit(apply, shared, pickle.dumps(part), pure=False))
        if len(pending) >= most_pending:
            yield _result(client, pending.popleft())
    while pending:
        yield _result(client, pending.popleft())


def _result(client: Any, future: Any) -> Any:
    while True:
        try:
            version, result = future.result(timeout=1)
            break
        except TimeoutError:
            if future.status == "error":
                raise
            _threads(client)
    if version != __version__:
        raise InputError(
            f"A Dask worker has {f'dubio {quote(version)}' if version else 'no dubio'}, and this is dubio "
            f"{quote(__version__)}. Install the same version on every worker, and restart them."
        )
    return result


def _threads(client: Any) -> int:
    """How many threads the cluster has, once it has any."""
    deadline = time.monotonic() + WORKER_SECONDS
    while not (threads := sum(client.nthreads().values())):
        if time.monotonic() > deadline:
            raise InputError(
                f"The Dask scheduler has had no workers for {WORKER_SECONDS} seconds. "
                "Start some with `dask worker`."
            )
        time.sleep(0.2)
    return threads

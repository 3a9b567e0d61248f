"""Work on a Dask cluster."""

import pickle
import threading
import uuid
from collections.abc import Callable, Generator, Sequence
from typing import Any

from saliency_bench.core.errors import BenchError
from saliency_bench.execution.threads import Item, Outcome, in_order, one_core_per_call

_CONNECT_SECONDS = 15


def cluster_map(
    work: Callable[[Item], Outcome],
    items: Sequence[Item],
    address: str,
    setup: Sequence[Callable[[], object]],
) -> Generator[Outcome, None, None]:
    try:
        import cloudpickle
        from distributed import Client, KilledWorker
    except ImportError:
        raise BenchError("--cluster needs Dask: install saliency-bench[cluster].") from None
    try:
        client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BenchError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        # A task, not scattered data, so the scheduler can hand it out again if workers die.
        parcel = client.submit(bytes, cloudpickle.dumps(work), pure=False)
        job = uuid.uuid4().hex

        def submit(item: Item) -> Callable[[], Outcome]:
            arguments = job, parcel, tuple(setup), _Boxed(item)
            wait: Callable[[], Outcome] = client.submit(_run, *arguments, pure=False).result
            return wait

        # Workers may still be waiting in a queue, so the window does not depend on them alone.
        ahead = max(64, 4 * sum(client.nthreads().values()))
        try:
            yield from in_order(submit, items, ahead)
        except KilledWorker:
            raise BenchError(
                "One image killed several workers in a row; they may be short of memory."
            ) from None


class _Boxed:
    """Keeps Dask from taking an item apart in search of task keys."""

    def __init__(self, item: object) -> None:
        self.item = item


_unpacking = threading.Lock()
_unpacked: dict[str, Callable[[Any], Any]] = {}


def _run(job: str, parcel: bytes, setup: Sequence[Callable[[], object]], boxed: _Boxed) -> Any:
    """Runs on a worker, which unpickles the work once so that its models are loaded once."""
    with _unpacking:
        if job not in _unpacked:
            for step in setup:
                step()
            _unpacked.clear()
            _unpacked[job] = pickle.loads(parcel)
        work = _unpacked[job]
    one_core_per_call(include_torch=True)
    return work(boxed.item)

"""Work in processes on this machine, for jobs whose many short steps would queue for the GIL."""

import os
import pickle
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Generator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from saliency_bench.core.errors import BenchError
from saliency_bench.core.startup import prepare_process
from saliency_bench.execution.relay import Address, answering_workers, set_parent
from saliency_bench.execution.threads import Item, Outcome, in_order, one_core_per_call

_BATCH = 4
_FEWEST_ITEMS_EACH = 4

_work: Callable[[Any], Any]


def process_map(
    work: Callable[[Item], Outcome], items: Sequence[Item], jobs: int
) -> Generator[Outcome, None, None]:
    """loky starts its workers without forking, and without running the user's script again."""
    import cloudpickle
    import loky

    jobs = max(1, min(jobs, len(items) // _FEWEST_ITEMS_EACH))
    with tempfile.TemporaryDirectory(prefix="saliency-bench-") as folder, answering_workers() as us:
        # In a file, since a large argument would make each worker's start wait for the one before.
        parcel = Path(folder, "work")
        parcel.write_bytes(cloudpickle.dumps(work))
        pool = loky.ProcessPoolExecutor(
            jobs, initializer=_start_worker, initargs=(os.getpid(), us, parcel)
        )

        def submit(first: int) -> Callable[[], list[Outcome]]:
            batch = items[first : first + _BATCH]
            wait: Callable[[], list[Outcome]] = pool.submit(_run, batch).result
            return wait

        try:
            yield from chain.from_iterable(in_order(submit, range(0, len(items), _BATCH), 4 * jobs))
        except loky.BrokenProcessPool:
            raise BenchError(
                "A worker process died, perhaps for lack of memory. The finished images are "
                "cached; run the command again, with fewer --jobs."
            ) from None
        finally:
            pool.shutdown(kill_workers=True)


def _start_worker(parent: int, address: Address, parcel: Path) -> None:
    global _work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle.
    if os.name == "posix":
        threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    prepare_process()
    set_parent(address)
    _work = pickle.loads(parcel.read_bytes())
    one_core_per_call(include_torch=False)


def _exit_with(parent: int) -> None:
    """A parent that is killed outright cannot stop its workers."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def _run(batch: Sequence[Any]) -> list[Any]:
    return [_work(item) for item in batch]

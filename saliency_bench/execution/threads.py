"""Work on many items at once, in order and in bounded memory."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from typing import TypeVar

from saliency_bench.core import settings

WORKER_NAME = "saliency-bench-job"
_one_core = threading.Event()

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def in_order(
    submit: Callable[[Item], Callable[[], Outcome]], items: Iterable[Item], ahead: int
) -> Iterator[Outcome]:
    """Submit items at most `ahead` of the consumer; `submit` returns a way to wait for one."""
    waiting: deque[Callable[[], Outcome]] = deque()
    for item in items:
        waiting.append(submit(item))
        if len(waiting) >= ahead:
            yield waiting.popleft()()
    while waiting:
        yield waiting.popleft()()


def thread_map(
    work: Callable[[Item], Outcome], items: Sequence[Item], jobs: int, *, split_torch: bool = True
) -> Generator[Outcome, None, None]:
    """Threads share weights and ground truth, and NumPy, Pillow, POT and torch release the GIL."""
    if not items:
        return
    with one_core_per_call(include_torch=split_torch):
        if min(jobs, len(items)) == 1:
            yield from map(work, items)
            return
        pool, interrupted = ThreadPoolExecutor(jobs, WORKER_NAME), False

        def submit(item: Item) -> Callable[[], Outcome]:
            future: Future[Outcome] = pool.submit(work, item)
            return future.result

        try:
            yield from in_order(submit, items, 4 * jobs)
        except KeyboardInterrupt:
            interrupted = True  # Perhaps because the work hangs, so it is not waited for.
            raise
        finally:
            pool.shutdown(wait=not interrupted, cancel_futures=True)


@cache
def _keep_freed_memory() -> None:
    """glibc returns a freed map to the system, and pays for each page again on the next image.

    Once it has freed one larger block, it keeps those below that size: see mallopt(3).
    """
    bytes(31 << 20)


def cores_per_call() -> int:
    return 1 if _one_core.is_set() else settings.available_cores()


def one_core_per_call(*, include_torch: bool) -> ExitStack:
    """Limit BLAS, and optionally torch, to one thread until the returned context ends.

    Sums are then added in one order, so scores do not depend on the number of jobs.
    """
    from threadpoolctl import threadpool_limits

    _keep_freed_memory()
    undo = ExitStack()
    if include_torch and (torch := sys.modules.get("torch")):
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
    if include_torch and not _one_core.is_set():
        _one_core.set()
        undo.callback(_one_core.clear)
    undo.enter_context(threadpool_limits(1, user_api="blas"))
    return undo

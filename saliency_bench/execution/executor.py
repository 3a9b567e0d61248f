"""The one way to work through many images: in threads, in processes, or on a Dask cluster."""

import multiprocessing
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from saliency_bench.core.blame import CodeFailure
from saliency_bench.core.errors import BenchError, refuse
from saliency_bench.core.progress import notice, progress
from saliency_bench.execution.cluster import cluster_map
from saliency_bench.execution.processes import process_map
from saliency_bench.execution.threads import Item, Outcome, thread_map

PIXELS_WORTH_PROCESSES = 200_000_000
"""A few seconds of work, which is worth the half second that processes take to start."""

_FAILURES_BEFORE_GIVING_UP = 10


@dataclass(frozen=True)
class Executor:
    jobs: int = 1
    cluster: str | None = None
    """A Dask scheduler's address. Its workers must see the same files at the same paths."""
    may_use_processes: bool = False
    """Whether the work is cheap to copy into worker processes, and gives the same results there."""
    split_torch: bool = True
    """Whether torch uses one thread for each job. Off for a model that is not thread-safe."""
    worker_setup: Sequence[Callable[[], object]] = ()

    def map(
        self,
        work: Callable[[Item], Outcome],
        items: Sequence[Item],
        description: str,
        *,
        pixels: int = 0,
        failure: str = "",
    ) -> Generator[Outcome, None, None]:
        """Yield the results in order. `pixels`, the total of all items, estimates the work.

        After an item fails, the rest are still tried, and one error headed `failure` lists all.
        """
        problems: list[BenchError] = []
        try:
            with closing(self._run(partial(_attempt, work), items, pixels)) as outcomes:
                for outcome in progress(outcomes, description, len(items)):
                    if isinstance(outcome, BenchError):
                        problems.append(outcome)
                        failures = sum(isinstance(p, CodeFailure) for p in problems)
                        if failures >= _FAILURES_BEFORE_GIVING_UP:
                            break
                    elif not problems:
                        yield outcome
        except KeyboardInterrupt:
            notice(f"Interrupted: {description}")
            raise
        refuse(failure or f"{description} failed", [str(problem) for problem in problems])

    def _run(
        self, work: Callable[[Item], Outcome], items: Sequence[Item], pixels: int
    ) -> Generator[Outcome, None, None]:
        if self.cluster is not None and items:
            return cluster_map(work, items, self.cluster, self.worker_setup)
        if (
            self.may_use_processes
            and self.jobs > 1
            and items
            and pixels >= PIXELS_WORTH_PROCESSES
            and not multiprocessing.current_process().daemon
        ):
            return process_map(work, items, self.jobs)
        return thread_map(work, items, self.jobs, split_torch=self.split_torch)


def _attempt(work: Callable[[Item], Outcome], item: Item) -> Outcome | BenchError:
    try:
        return work(item)
    except BenchError as error:
        # Without its traceback, which would keep the image's arrays alive.
        return type(error)(str(error))

"""Runs one function over many images: in threads, in processes, or on a Dask cluster."""

import multiprocessing
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass

from saliency_bench.core.threads import Item, Outcome, thread_map
from saliency_bench.execution.cluster import cluster_map
from saliency_bench.execution.processes import process_map


@dataclass(frozen=True)
class Executor:
    jobs: int = 1
    cluster: str | None = None
    """A Dask scheduler's address. Its workers must see the same files at the same paths."""
    split_torch: bool = True
    """Give each job one of torch's cores; wrong for a model that takes one image at a time."""
    worker_setup: Sequence[Callable[[], object]] = ()

    def map(
        self,
        work: Callable[[Item], Outcome],
        items: Sequence[Item],
        description: str,
        *,
        prefer_processes: bool = False,
    ) -> closing[Generator[Outcome, None, None]]:
        """A context that gives the outcomes in order, and stops the work when it is left."""
        may_start_processes = not multiprocessing.current_process().daemon
        if self.cluster is not None and items:
            return closing(cluster_map(work, items, self.cluster, description, self.worker_setup))
        if prefer_processes and may_start_processes and self.jobs > 1:
            return closing(process_map(work, items, self.jobs, description))
        return closing(
            thread_map(work, items, self.jobs, description, split_torch=self.split_torch)
        )

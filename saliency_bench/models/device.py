"""Gathers the images of concurrent threads into batches for a GPU."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

import torch

_LARGEST_BATCH = 16


class Batched:
    """Calls `forward` on one image. While the device is busy, other threads decode and queue
    theirs, and the next call takes all that have the same size.

    On a CPU each thread has its own core, and calls go straight through.
    """

    def __init__(self, forward: Callable[[torch.Tensor], torch.Tensor], *, gather: bool) -> None:
        self._forward = forward
        self._gather = gather
        self._device_lock = threading.Lock()
        self._queue: dict[Future[torch.Tensor], torch.Tensor] = {}

    def __call__(self, image: torch.Tensor) -> torch.Tensor:
        if not self._gather:
            return self._run([image])[0]
        own: Future[torch.Tensor] = Future()
        self._queue[own] = image
        with self._device_lock:
            if not own.done():
                queued = self._queue.copy()
                alike = [f for f in queued if f is not own and queued[f].shape == image.shape]
                self._serve([own, *alike][:_LARGEST_BATCH])
        return own.result()

    def _serve(self, batch: list[Future[torch.Tensor]]) -> None:
        try:
            outputs = self._run([self._queue.pop(future) for future in batch])
        except Exception as error:
            for future in batch:
                future.set_exception(error)
        else:
            for future, output in zip(batch, outputs, strict=True):
                future.set_result(output)

    def _run(self, images: list[torch.Tensor]) -> torch.Tensor:
        with torch.inference_mode():
            return self._forward(torch.stack(images)).float().cpu()

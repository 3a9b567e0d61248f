"""ONNX Runtime on the CPU, with as many threads as the job in hand may use."""

import threading
from typing import Any

import onnxruntime

from saliency_bench.core.arrays import Array
from saliency_bench.execution.threads import cores_per_call


class OnnxSession:
    """Of a serialised model, or of a file."""

    def __init__(self, model: bytes | str) -> None:
        self._model, self._lock = model, threading.Lock()
        self._by_cores: dict[int, Any] = {}

    def run(self, inputs: dict[str, Array], output: str | None = None) -> Array:
        values: Array = self._session().run(output and [output], inputs)[0]
        return values

    def _session(self) -> Any:
        with self._lock:
            if (cores := cores_per_call()) not in self._by_cores:
                options = onnxruntime.SessionOptions()
                options.intra_op_num_threads, options.log_severity_level = cores, 3
                options.add_session_config_entry("session.intra_op.allow_spinning", "0")
                self._by_cores[cores] = onnxruntime.InferenceSession(
                    self._model, options, providers=["CPUExecutionProvider"]
                )
            return self._by_cores[cores]

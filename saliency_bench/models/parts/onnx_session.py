"""ONNX Runtime on the CPU, with as many threads as the current job may use."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

from saliency_bench.core.arrays import Array
from saliency_bench.execution.threads import cores_per_call


class OnnxSession:
    """Runs a serialised model or a file. With `arena`, working memory is kept between runs."""

    def __init__(self, model: bytes | str, *, arena: bool = True) -> None:
        self._model, self._arena, self._lock = model, arena, threading.Lock()
        self._by_cores: dict[int, Any] = {}

    @classmethod
    def of(
        cls,
        nodes: Sequence[Any],
        inputs: Mapping[str, Any],
        output_type: int,
        constants: Mapping[str, Any],
        *,
        arena: bool = True,
    ) -> Self:
        """Build a session whose output is the last node's. Each input is a (type, shape)."""
        graph = helper.make_graph(
            nodes,
            "saliency-bench",
            [helper.make_tensor_value_info(name, *form) for name, form in inputs.items()],
            [helper.make_tensor_value_info(nodes[-1].output[0], output_type, None)],
            [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
        return cls(model.SerializeToString(), arena=arena)

    def run(self, inputs: dict[str, Array], output: str | None = None) -> Array:
        values: Array = self._session().run(output and [output], inputs)[0]
        return values

    def _session(self) -> Any:
        with self._lock:
            if (cores := cores_per_call()) not in self._by_cores:
                options = onnxruntime.SessionOptions()
                options.intra_op_num_threads, options.log_severity_level = cores, 3
                options.add_session_config_entry("session.intra_op.allow_spinning", "0")
                options.enable_cpu_mem_arena = options.enable_mem_pattern = self._arena
                self._by_cores[cores] = onnxruntime.InferenceSession(
                    self._model, options, providers=["CPUExecutionProvider"]
                )
            return self._by_cores[cores]

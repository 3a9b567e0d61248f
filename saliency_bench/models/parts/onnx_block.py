"""A vision transformer's block on ONNX Runtime, in float32.

ONNX Runtime uses AVX-512 on every processor that has it, while torch does so only on Intel's.
"""

from typing import Any

import torch
from onnx import TensorProto, helper

from saliency_bench.models.parts.onnx_session import OnnxSession


class OnnxBlock(torch.nn.Module):
    """Stands in for one of timm's blocks of DINOv2 or CLIP."""

    def __init__(self, block: Any) -> None:
        super().__init__()
        self._nodes: list[Any] = []
        self._constants: dict[str, Any] = {}
        attention, mlp = block.attn, block.mlp

        normed = self._norm("tokens", block.norm1)
        parts = zip(attention.qkv.weight.chunk(3), attention.qkv.bias.chunk(3), strict=True)
        attended = self._step(
            "MultiHeadAttention",
            *(self._linear(normed, weight, bias) for weight, bias in parts),
            domain="com.microsoft",
            num_heads=attention.num_heads,
        )
        tokens = self._step("Add", "tokens", self._scaled(attended, attention.proj, block.ls1))

        hidden = self._linear(self._norm(tokens, block.norm2), mlp.fc1.weight, mlp.fc1.bias)
        if isinstance(mlp.act, torch.nn.GELU):
            hidden = self._step("Gelu", hidden, domain="com.microsoft")
        else:
            hidden = self._step("QuickGelu", hidden, domain="com.microsoft")
        self._step("Add", tokens, self._scaled(hidden, mlp.fc2, block.ls2))

        inputs = {"tokens": (TensorProto.FLOAT, ["batch", "count", attention.qkv.in_features])}
        # With no memory arena of its own, each block reuses the memory of the one before.
        self._session = OnnxSession.of(
            self._nodes, inputs, TensorProto.FLOAT, self._constants, arena=False
        )
        self._constants.clear()

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(self._session.run({"tokens": tokens.contiguous().numpy()}))

    def _norm(self, source: str, norm: torch.nn.LayerNorm) -> str:
        return self._step("LayerNormalization", source, norm.weight, norm.bias, epsilon=norm.eps)

    def _linear(self, source: str, weight: torch.Tensor, bias: torch.Tensor) -> str:
        return self._step("Add", self._step("MatMul", source, weight.T), bias)

    def _scaled(self, source: str, layer: torch.nn.Linear, scale: torch.nn.Module) -> str:
        """A linear layer whose layer scale, if there is one, is folded into its weights."""
        return self._linear(source, scale(layer.weight.T).T, scale(layer.bias))

    def _step(self, operation: str, *inputs: str | torch.Tensor, **options: Any) -> str:
        output = f"step {len(self._nodes)}"
        names = [one if isinstance(one, str) else f"{output}.{n}" for n, one in enumerate(inputs)]
        for name, one in zip(names, inputs, strict=True):
            if not isinstance(one, str):
                self._constants[name] = one.numpy()
        self._nodes.append(helper.make_node(operation, names, [output], **options))
        return output

"""ONNX files as models."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import saliency_bench as sb

WEIGHTS = np.array([3, -2, 1], np.float32)


def save(shape, weights=WEIGHTS, dtype=TensorProto.FLOAT, outputs=("map",)):
    """The square of a weighted sum of the channels, which depends on their order and scale."""
    axis = -3 if shape[-3] == 3 else -1
    constants = {"w": weights.reshape((3, 1, 1) if axis == -3 else 3), "axis": np.array([axis])}
    nodes = [
        helper.make_node("Cast", ["image"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("Mul", ["floats", "w"], ["weighted"]),
        helper.make_node("ReduceSum", ["weighted", "axis"], ["sum"]),
        helper.make_node("Mul", ["sum", "sum"], ["map"]),
    ]
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info("image", dtype, shape)],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    onnx.save(model, "net.onnx")
    return "net.onnx"


IMAGE = np.random.RandomState(0).randint(0, 256, (20, 30, 3), np.uint8)


@pytest.mark.parametrize(
    "shape", [["n", 3, "h", "w"], [1, "h", "w", 3], [3, 20, 30], [None, 20, 30, 3]]
)
def test_every_layout(shape):
    predicted = sb.load_model(save(shape)).predict(IMAGE)
    np.testing.assert_allclose(predicted, (IMAGE / 255 @ WEIGHTS) ** 2, atol=1e-4)


def test_bytes_and_the_scaling_of_keras():
    predicted = sb.load_model(save([1, "h", "w", 3], dtype=TensorProto.UINT8)).predict(IMAGE)
    np.testing.assert_allclose(predicted, (IMAGE @ WEIGHTS) ** 2)
    caffe = {"scale": 255, "mean": [104, 117, 124], "channels": "bgr"}
    predicted = sb.load_model(save([1, "h", "w", 3]), **caffe).predict(IMAGE)
    np.testing.assert_allclose(
        predicted, ((IMAGE[..., ::-1] - caffe["mean"]) @ WEIGHTS) ** 2, atol=0.1
    )


def test_a_fixed_size_is_stretched_back_and_new_weights_are_noticed(bench, study):
    command, ones = ("run", "-m", "net.onnx", "-d", "study", "--out", "out"), np.ones(3, np.float32)
    for weights, cached in ((ones, 0), (ones, 6), (0 * ones, 0)):
        save([1, 3, 48, 48], weights)
        finished = bench(*command)
        assert f"net {cached} of 6" in finished.err
        assert "RGB from 0 to 1" in finished.out
        assert (sb.Result.load("out").means()["net"]["nss"] > 2) == weights.any()


def test_what_cannot_be_known_is_asked(study):
    with pytest.raises(sb.BenchError, match=r"output_name=sum\|map"):
        sb.load_model(save([1, 3, "h", "w"], outputs=("sum", "map"))).predict(IMAGE)
    assert sb.load_model("net.onnx", output_name="map").predict(IMAGE).min() >= 0
    with pytest.raises(sb.BenchError, match="must take 3 x H x W or H x W x 3"):
        sb.load_model(save([1, "a", "b", "c"]))
    Path("net.onnx").write_text("<html>")
    with pytest.raises(sb.BenchError, match="not an ONNX model"):
        sb.load_model("net.onnx")

"""Each form of model file is scored, or refused once with a plug-in that runs it."""

import pickle
from pathlib import Path

import numpy as np
import onnx
import pytest
import safetensors.torch
import torch
from onnx import TensorProto, helper, numpy_helper

import saliency_bench as sb
from tests.support import DATA

CASE = DATA / "cases" / "model-file-forms"
IMAGE = np.random.RandomState(0).randint(0, 256, (20, 30, 3), np.uint8)
WEIGHTS = np.array([3, 2, 1], np.float32)


def floats(name, shape=None):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def constant(name, values):
    return helper.make_node("Constant", [], [name], value=numpy_helper.from_array(values))


def save(nodes, inputs, functions=(), **parts):
    graph = helper.make_graph(nodes, "test", inputs, [floats(nodes[-1].output[0])], **parts)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("own", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=9, functions=functions)
    Path("net.onnx").write_bytes(model.SerializeToString())
    return "net.onnx"


def weighted_sum(shape, channel_axis):
    weights = WEIGHTS.reshape(3, *[1] * (len(shape) - channel_axis - 1))
    return [
        constant("w", weights),
        constant("axis", np.array([channel_axis])),
        helper.make_node("Mul", ["image", "w"], ["weighted"]),
        helper.make_node("ReduceSum", ["weighted", "axis"], ["map"], keepdims=0),
    ]


def wrapper_for(file, cause):
    with pytest.raises(sb.BenchError, match=cause) as refusal:
        sb.evaluate(str(file), CASE / "study", ["nss"])
    assert str(refusal.value).count("def predict") == 1
    Path("wrapper.py").write_text(str(refusal.value).partition("\n\n")[2], encoding="utf-8")
    return "wrapper.py:predict"


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize(
    ("name", "cause"),
    [("time-axis.onnx", None), ("two-inputs.onnx", "centerbias"), ("scripted.pt", "TorchScript")],
)
def test_one_network_scores_alike_in_every_form(name, cause):
    model = wrapper_for(CASE / name, cause) if cause else CASE / name
    (means,) = sb.evaluate(model, CASE / "study", ["nss", "cc", "kl"]).means().values()
    assert means == pytest.approx({"nss": 3.6671, "cc": 0.7814, "kl": 0.7102}, abs=2e-4)


@pytest.mark.parametrize(
    ("shape", "channel_axis", "cause"),
    [
        ([4, 3, "h", "w"], 1, None),
        ([3, 20, 30, 3], 3, None),
        (["n", "t", 3, "h", "w"], 2, None),
        ([2, 1, 20, 30, 3], 4, None),
        ([1, 3, 1, 20, 30], 1, None),
        ([1, 8, 3, "h", "w"], 2, "8 frames"),
        ([1, 3, 16, 20, 30], 1, "16 frames"),
        (["n", 5, "h", "w", 3], 4, "5 frames"),
    ],
)
def test_batch_and_time_axes(shape, channel_axis, cause):
    file = save(weighted_sum(shape, channel_axis), [floats("image", shape)])
    model = sb.load_model(wrapper_for(file, cause) if cause else file)
    np.testing.assert_allclose(model.predict(IMAGE), IMAGE / 255 @ WEIGHTS, atol=1e-4)


def test_a_first_axis_that_is_time_is_not_taken_for_a_batch():
    shape = [4, 3, 20, 30]
    recurrent = [
        constant("time", np.array(0)),
        helper.make_node("CumSum", ["map", "time"], ["all"]),
    ]
    file = save([*weighted_sum(shape, 1), *recurrent], [floats("image", shape)])
    with pytest.raises(sb.BenchError, match="not a batch"):
        sb.load_model(file).predict(IMAGE)


def test_a_centre_bias_of_any_size_may_come_first():
    shape = ["n", 3, "h", "w"]
    nodes = [*weighted_sum(shape, 1), helper.make_node("Add", ["map", "it's"], ["biased"])]
    file = save(nodes, [floats("it's", ["n", "h", "w"]), floats("image", shape)])
    predicted = sb.load_model(wrapper_for(file, "besides the image")).predict(IMAGE)
    np.testing.assert_allclose(predicted, IMAGE / 255 @ WEIGHTS, atol=1e-4)


@pytest.mark.parametrize("batch", [1, 2])
def test_a_file_that_ends_in_flatten_is_refused(batch):
    shape = [batch, 3, 20, 30]
    nodes = [*weighted_sum(shape, 1), helper.make_node("Flatten", ["map"], ["flat"])]
    with pytest.raises(sb.BenchError, match="vector of 600 values"):
        sb.load_model(save(nodes, [floats("image", shape)])).predict(IMAGE)


def external_weights(place):
    """Nodes and other parts of a model whose weights `w` lie in the file weights.bin."""
    tensor = numpy_helper.from_array(WEIGHTS, "w")
    onnx.external_data_helper.set_external_data(tensor, "weights.bin")
    tensor.ClearField("raw_data")
    node = helper.make_node("Constant", [], ["w"], value=tensor)
    if place == "function":
        function = helper.make_function(
            "own", "W", [], ["w"], [node], [helper.make_opsetid("", 17)]
        )
        return [helper.make_node("W", [], ["w"], domain="own")], {"functions": [function]}
    if place == "subgraph":
        node.output[0] = "inner"
        branch = helper.make_graph([node], "branch", [], [floats("inner")])
        choice = helper.make_node("If", ["yes"], ["w"], then_branch=branch, else_branch=branch)
        return [constant("yes", np.array(True)), choice], {}
    if place == "sparse":
        sparse = helper.make_sparse_tensor(tensor, numpy_helper.from_array(np.arange(3)), [3])
        return [], {"sparse_initializer": [sparse]}
    return ([node], {}) if place == "constant" else ([], {"initializer": [tensor]})


@pytest.mark.parametrize("place", ["initializer", "constant", "subgraph", "function", "sparse"])
def test_new_external_weights_give_new_scores(study, place):
    shape, (nodes, parts) = [1, "h", "w", 3], external_weights(place)
    file = save([*nodes, *weighted_sum(shape, 3)[1:]], [floats("image", shape)], **parts)
    scores = []
    for weights in (WEIGHTS, -WEIGHTS):
        weights.tofile("weights.bin")
        scores.append(sb.evaluate(file, "study", ["nss"], kind="map").means()["net"]["nss"])
    assert scores[0] > 1
    assert scores[1] == pytest.approx(-scores[0])


def test_torch_files_run_through_their_wrappers():
    network = torch.nn.Conv2d(3, 1, 1).eval()
    batch = torch.from_numpy(IMAGE).permute(2, 0, 1)[None] / 255
    program = torch.export.export(network, (batch,))
    torch.export.save(program, "net.pt2")
    torch.save(network.state_dict(), "best.pth.tar")
    safetensors.torch.save_file(network.state_dict(), "net.safetensors")
    Path("my_code.py").write_text("import torch\nMyNetwork = lambda: torch.nn.Conv2d(3, 1, 1)")
    causes = {"net.pt2": "torch.export", "best.pth.tar": "state dict", "net.safetensors": "class"}
    for file in (*causes, None):
        model = wrapper_for(file, causes[file]) if file else program.module()
        predicted = sb.load_model(model, kind="map").predict(IMAGE)
        np.testing.assert_allclose(predicted, network(batch).detach()[0, 0], atol=1e-6)


class LeavesATrace:
    def __reduce__(self):
        return open, ("trace", "w")


@pytest.mark.parametrize("name", ["net.pt", "net.pkl"])
def test_a_pickle_is_never_loaded(bench, study, name):
    Path(name).write_bytes(pickle.dumps(LeavesATrace()))
    assert "plug-in" in bench("run", "-m", name, "-d", "study", code=2).err
    assert not Path("trace").exists()

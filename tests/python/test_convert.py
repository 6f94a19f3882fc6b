import argparse
import collections
import os
import subprocess
import sys
import venv

import numpy as np
import onnx
import pytest
import torch
import torch.nn.functional as F
import voxlace
from safetensors.torch import load_file
from voxlace.__main__ import main


class EasyDict(dict):
    pass


class Settings(dict):
    pass


class Intruder:
    def __init__(self, function, path):
        self.call = function, (str(path),)

    def __reduce__(self):
        return self.call


@pytest.fixture
def state():
    torch.manual_seed(0)
    net = torch.nn.Sequential(torch.nn.Linear(3, 3), torch.nn.BatchNorm1d(3), torch.nn.Linear(3, 3))
    net[2].weight = net[0].weight
    return {**net.state_dict(), "turned": torch.randn(2, 3).bfloat16().T}


@pytest.fixture
def convert(tmp_path, capsys):
    """Runs the command on two files of the test's folder. Gives the status and the output."""

    def run(source, destination, *options):
        try:
            status = main(
                ["convert", str(tmp_path / source), str(tmp_path / destination), *options]
            )
        except SystemExit as stop:
            status = stop.code
        return status, "".join(capsys.readouterr())

    return run


def trained(state):
    weight = torch.nn.Parameter(torch.ones(2))
    weight.grad = torch.ones(2)
    optimizer = torch.optim.Adam([weight])
    optimizer.step()
    return {
        "epoch": 3,
        "best": np.float64(0.5),
        "history": collections.defaultdict(list, loss=[np.zeros(2)]),
        "config": EasyDict(lr=0.1, arguments=argparse.Namespace(a=1)),
        "settings": Settings(window=collections.deque([1, 2]), last=collections.deque([3])),
        "callbacks": {"score": torch.tensor(1.0)},
        "rng": torch.get_rng_state(),
        "optimizer": optimizer.state_dict(),
        "model_state": {f"module.{name}": value for name, value in state.items()},
    }


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize(
    "wrap", [dict, trained, lambda state: {"a": {"b": state}}, lambda state: (3, [state])]
)
def test_a_checkpoint_gives_its_weights(convert, tmp_path, state, wrap, zipped):
    torch.save(wrap(state), tmp_path / "in.pth", _use_new_zipfile_serialization=zipped)
    status, text = convert("in.pth", "new/out.safetensors")
    assert status == 0, text
    torch.testing.assert_close(load_file(tmp_path / "new/out.safetensors"), state, rtol=0, atol=0)


def test_no_weight_is_dropped_in_silence(convert, tmp_path, state):
    torch.save({**state, "0._extra_state": {"scale": torch.ones(2)}}, tmp_path / "in.pth")
    status, text = convert("in.pth", "out.safetensors")
    assert status == 1 and "., 0._extra_state" in text
    assert convert("in.pth", "out.safetensors", "--key", ".")[0] == 0
    assert set(load_file(tmp_path / "out.safetensors")) == {*state, "0._extra_state.scale"}
    torch.save({**state, "3.weight": np.ones(2)}, tmp_path / "in.pth")
    assert "left out 3.weight" in convert("in.pth", "out.safetensors")[1]


def test_several_sets_of_weights_need_a_key(convert, tmp_path, state):
    torch.save({"model": state, "ema": {"w": torch.ones(2)}}, tmp_path / "in.pth")
    status, text = convert("in.pth", "out.safetensors")
    assert status == 1 and "model, ema" in text and "--key" in text
    assert "under 'emu'" in convert("in.pth", "out.safetensors", "--key", "emu")[1]
    assert convert("in.pth", "out.safetensors", "--key", "ema")[0] == 0
    assert list(load_file(tmp_path / "out.safetensors")) == ["w"]
    assert convert("in.pth", "out.safetensors", "--key", ".")[0] == 0
    assert set(load_file(tmp_path / "out.safetensors")) == {"ema.w", *(f"model.{n}" for n in state)}


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize(("function", "status"), [(os.makedirs, 1), (venv.create, 0)])
def test_no_code_of_a_checkpoint_runs(convert, tmp_path, state, zipped, function, status):
    """PyTorch refuses some modules outright. Anything else gets a stand-in."""
    contents = {"state_dict": state, "extra": Intruder(function, tmp_path / "ran")}
    torch.save(contents, tmp_path / "in.pth", _use_new_zipfile_serialization=zipped)
    assert convert("in.pth", "out.safetensors")[0] == status
    assert not (tmp_path / "ran").exists()


def test_a_failure_is_named_and_leaves_the_older_file(convert, tmp_path, state):
    (tmp_path / "out.safetensors").write_text("older")
    torch.save(state, tmp_path / "whole.pth")
    (tmp_path / "cut.pth").write_bytes((tmp_path / "whole.pth").read_bytes()[:-200])
    (tmp_path / "empty.pth").touch()
    torch.save(torch.nn.Linear(2, 2), tmp_path / "module.pth")
    torch.save({"w": torch.ones(2, dtype=torch.complex128)}, tmp_path / "complex.pth")
    torch.save({"__metadata__": torch.ones(2)}, tmp_path / "reserved.pth")
    for name, message in [
        ("complex.pth", "w is complex"),
        ("reserved.pth", "__metadata__"),
        ("cut.pth", "no checkpoint"),
        ("empty.pth", "no checkpoint"),
        ("absent.pth", "No such file"),
        ("module.pth", "state_dict()"),
    ]:
        status, text = convert(name, "out.safetensors")
        assert status == 1 and message in text, text
    assert convert("whole.pth", "whole.pth")[0] == convert(*["out.safetensors"] * 2)[0] == 2
    assert convert("whole.pth", "out.safetensors", "--max-points", "3")[0] == 2
    assert (tmp_path / "out.safetensors").read_text() == "older"


def test_the_command_runs_as_a_module():
    command = [sys.executable, "-m", "voxlace", "convert", "--help"]
    assert "--voxel-size" in subprocess.check_output(command, text=True)


SHAPE = (5, 8, 12)  # (z, y, x)
GRID = ["--voxel-size", "1", "--range", "0", "0", "0", "12", "8", "4"]


class Graph:
    """Builds a graph as NVIDIA's exporters do, and runs it on dense tensors with a mask."""

    def __init__(self, order):
        torch.manual_seed(0)
        self.order, self.nodes, self.constants = order, [], []
        self.active = torch.rand(1, 1, *SHAPE) < 0.2
        self.features = torch.randn(1, 4, *SHAPE) * self.active
        turn = (0, 1, 2, 3, 4) if order == "zyx" else (0, 1, 4, 3, 2)
        self.values = {"0": (self.features.permute(turn), self.active.permute(turn).float())}
        self.rulebooks = {}

    def axes(self, *zyx):
        return list(zyx if self.order == "zyx" else zyx[::-1])

    def node(self, op, inputs, value, mask=None, **attributes):
        name = str(len(self.values))
        self.nodes.append(onnx.helper.make_node(op, inputs, [name], f"n{name}", **attributes))
        self.values[name] = value, mask
        return name

    def constant(self, *shape):
        value = (torch.randn(shape) / 4).half()
        self.constants.append(
            onnx.numpy_helper.from_array(value.numpy(), f"w{len(self.constants)}")
        )
        return self.constants[-1].name, value.float()

    def conv(self, x, channels, size, stride=(1, 1, 1), padding=(0, 0, 0), **given):
        size, stride, padding = self.axes(*size), self.axes(*stride), self.axes(*padding)
        value, mask = self.values[x]
        weight, kernel = self.constant(channels, *size, value.shape[1])
        bias, shift = self.constant(channels)
        if given.get("subm"):
            out = F.conv3d(value, kernel.movedim(4, 1), padding=[k // 2 for k in size])
        elif given.get("inverse"):
            mask, stride, padding = self.rulebooks[given["rulebook"]]
            more = [s - 1 for s in stride]
            out = F.conv_transpose3d(value, kernel.movedim(4, 0), None, stride, padding, more)
            out = out[:, :, *map(slice, mask.shape[2:])]
        else:
            self.rulebooks[given.get("rulebook")] = mask, stride, padding
            out = F.conv3d(value, kernel.movedim(4, 1), None, stride, padding)
            mask = F.conv3d(mask, torch.ones(1, 1, *size), None, stride, padding).sign()
        activations = {
            "ReLU": F.relu,
            "Sigmoid": F.sigmoid,
            "LeakyReLU": lambda x: F.leaky_relu(x, 0.2),
        }
        out = activations.get(given.get("activation"), torch.clone)(
            out + shift[:, None, None, None]
        )
        geometry = {"kernel_size": size, "stride": stride, "padding": padding, "dilation": [1] * 3}
        given.update(geometry, input_spatial_shape=value.shape[2:])
        return self.node("SparseConvolution", [x, weight, bias], out * mask, mask, **given)

    def bird_view(self, x):
        value = self.values[x][0]
        x = self.node("ScatterDense", [x], value, format=self.order, output_shape=value.shape)
        if self.order == "xyz":
            value = value.permute(0, 1, 4, 2, 3)
            x = self.node("Transpose", [x], value, dims=[0, 1, 4, 2, 3])
        return self.node("Reshape", [x], value.flatten(1, 2), dims=value.flatten(1, 2).shape)

    def save(self, path, *outputs):
        inputs, outputs = (
            [onnx.helper.make_empty_tensor_value_info(name) for name in names]
            for names in (["0"], outputs)
        )
        graph = onnx.helper.make_graph(self.nodes, "scn", inputs, outputs, self.constants)
        onnx.save(onnx.helper.make_model(graph), path)


@pytest.mark.parametrize("order", ["zyx", "xyz"])
def test_an_onnx_graph_gives_its_dense_equivalent(convert, tmp_path, order):
    graph = Graph(order)
    stem = graph.conv("0", 6, (1, 3, 3), subm=True, activation="ReLU")
    side = graph.conv(stem, 6, (1, 1, 1), subm=True, activation="LeakyReLU")
    mask, total = graph.values[stem][1], graph.values[stem][0] + graph.values[side][0]
    x = graph.node("Relu", [graph.node("Add", [side, stem], total, mask)], total.relu(), mask)
    down = graph.conv(x, 8, (3, 3, 2), (2, 2, 2), (0, 1, 0), rulebook="d", activation="None")
    up = graph.conv(down, 3, (3, 3, 2), inverse=True, rulebook="d", activation="Sigmoid")
    view = graph.bird_view(down)
    graph.save(tmp_path / "scn.onnx", view, up)
    assert "--leaky-slope" in convert("scn.onnx", "scn.json", *GRID)[1]
    status, text = convert("scn.onnx", "scn.json", *GRID, "--leaky-slope", "0.2")
    assert status == 0 and ("[n, cz, x, y]" in text) == (order == "xyz"), text

    cells = graph.active[:, 0].nonzero()
    features = graph.features.movedim(1, -1)[*cells.T]
    outputs = voxlace.Model(tmp_path / "scn.json").run_voxels(cells, features).outputs
    assert len(outputs[view].coords) == 4 * 6 and len(outputs[up].coords) == len(cells)
    for name, out in outputs.items():
        batch, *position = out.coords.T
        expected = graph.values[name][0].movedim(1, -1)[batch, *graph.axes(*position)]
        np.testing.assert_allclose(out.features, expected, atol=1e-5)


def test_a_read_only_description_keeps_its_weights(convert, tmp_path):
    graph = Graph("zyx")
    graph.save(tmp_path / "scn.onnx", graph.bird_view(graph.conv("0", 2, (3, 3, 3), subm=True)))
    (tmp_path / "scn.json").touch(0o444)
    (tmp_path / "scn.safetensors").write_text("older")
    status, text = convert("scn.onnx", "scn.json", *GRID)
    assert status and "read-only" in text
    assert (tmp_path / "scn.safetensors").read_text() == "older"


def test_an_onnx_graph_that_cannot_be_converted_writes_nothing(convert, tmp_path):
    def refusal(finish, options=GRID):
        graph = Graph("zyx")
        graph.save(tmp_path / "scn.onnx", finish(graph, graph.conv("0", 2, (3, 3, 3), subm=True)))
        status, text = convert("scn.onnx", "scn.json", *options)
        assert status and [path.name for path in tmp_path.iterdir()] == ["scn.onnx"]
        return text

    def flatten(graph, x):
        x = graph.node("ScatterDense", [x], None, format="zyx", output_shape=[1, 2, *SHAPE])
        return graph.node("Reshape", [x], None, dims=[1, 2, -1])

    ordered = [*GRID, "--order", "zyx"]
    assert "give --voxel-size" in refusal(Graph.bird_view, [])
    assert "give --order" in refusal(lambda graph, x: x)
    assert "xyz and zyx" in refusal(Graph.bird_view, [*GRID, "--order", "xyz"])
    assert "graph is for [5, 8, 12]" in refusal(Graph.bird_view, [*GRID, "--voxel-size", "0.5"])
    assert "4 channels" in refusal(Graph.bird_view, [*GRID, "--fields", "x", "y", "z"])
    assert "fold z" in refusal(flatten)
    assert "Softmax node 'n2'" in refusal(lambda g, x: g.node("Softmax", [x], None), ordered)
    assert "needs 'y'" in refusal(lambda g, x: g.node("Add", [x, "y"], None), ordered)
    assert "channels" in refusal(lambda g, x: g.node("Add", [x, "0"], None), ordered)
    (tmp_path / "scn.onnx").write_text("version https://git-lfs.github.com/spec/v1")
    assert "no ONNX file" in convert("scn.onnx", "scn.json", *GRID)[1]

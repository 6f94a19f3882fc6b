"""Exported models, run by the command line and by the library on input that export never saw."""

import json
import subprocess
import warnings
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import voxlace
import voxlace.minkowski as ME
from safetensors.torch import load_file
from sparse_samples import assert_near, coordinates, features, order, small_net, tensor
from torch import nn
from torch.nn import functional as F
from voxlace import spconv
from voxlace.errors import UnsupportedError
from voxlace.minkowski.modules.senet_block import SEBasicBlock
from voxlace.spconv.pool import SparseMaxPool

SHAPE = [6, 12, 12]


class Net(nn.Module):
    """Runs `function(self, *inputs)` with the given modules as attributes."""

    def __init__(self, function, **modules):
        super().__init__()
        self.function = function
        for name, module in modules.items():
            self.add_module(name, module)
        for name, values in self.state_dict().items():
            if values.ndim == 1:  # So that no norm is the identity.
                values.copy_(features(len(values), 1, len(name))[:, 0].abs() + 0.5)

    def forward(self, *inputs):
        return self.function(self, *inputs)


def conv(inputs=4, outputs=4, size=3, **options):
    return ME.MinkowskiConvolution(inputs, outputs, size, dimension=3, **options)


def voxels(seed=0):
    coords = coordinates(150, side=12, low=0, seed=seed)
    coords = coords[coords[:, 1] < SHAPE[0]]
    return spconv.SparseConvTensor(features(len(coords), 4, seed), coords, SHAPE, 2)


def assert_same_rows(output, coords, values, tolerance=1e-4):
    ours, theirs = order(output.coords), order(coords)
    assert len(ours)
    assert output.coords[ours].tolist() == coords[theirs].tolist()
    assert_near(output.features[ours], values[theirs], tolerance)


@pytest.fixture(autouse=True)
def strict():
    torch.manual_seed(0)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        yield


@pytest.fixture
def exported(tmp_path):
    def export(module, example, **options):
        return voxlace.Model(voxlace.export(module, example, tmp_path / "net", **options)[0])

    return export


@pytest.fixture
def from_the_command_line(cli, shared, tmp_path):
    def check(paths, scan, golden):
        scan, result = shared / "scans" / f"{scan}.bin", tmp_path / "result.safetensors"
        command = [cli, "run", paths[0], scan, "--weights", paths[1], "-o", result]
        subprocess.run(command, check=True, capture_output=True)
        ours = load_file(result)
        golden = load_file(shared / f"golden/networks/{golden}.{scan.stem}.safetensors")
        rows = order(ours["coords"])
        assert torch.equal(ours["coords"][rows], golden["out_coords"])
        assert_near(ours["features"][rows][::16], golden["out_feats_every_16th_row"], 1e-4)

    return check


def test_a_minkunet_gives_the_golden_answer(shared, peer_script, tmp_path, from_the_command_line):
    nets, state = peer_script("nets"), load_file(shared / "models/minkunet_slim.safetensors")
    net = nets.minkunet(ME, 6, 20, **nets.UNET_SLIM)
    net.load_state_dict(state)
    scans = {"fields": ["x", "y", "z", "red", "green", "blue"], "voxel_size": 0.05}
    paths = voxlace.export(net, tensor(6), tmp_path / "new/unet.json", input=scans)
    from_the_command_line(paths, "scannet", "minkunet_slim")
    assert load_file(paths[1]).keys() == {name for name in state if "num_batches" not in name}
    assert all(module.training for module in net.modules())
    torch.testing.assert_close(net.state_dict(), state, rtol=0, atol=0)


def test_a_second_backbone_gives_the_golden_answer(
    shared, peer_script, tmp_path, from_the_command_line
):
    nets = peer_script("nets")
    net, grid = nets.second_backbone(spconv, 4), nets.KITTI
    net.load_state_dict(load_file(shared / "models/second_backbone.safetensors"))
    scans = {key: grid[key] for key in ("range", "max_points", "max_voxels")}
    scans |= {"fields": ["x", "y", "z", "intensity"], "voxel_size": np.array(grid["size"])}
    example = spconv.SparseConvTensor(voxels().features, voxels().indices, grid["shape"], 2)
    paths = voxlace.export(net, example, tmp_path / "second", input=scans)
    from_the_command_line(paths, "kitti_000001", "second_backbone")


def generate(m, x):
    x = m.up(m.down(x))
    return ME.MinkowskiPruning()(x, (m.score(x).F > 0).squeeze())


def pyramid(m, x):
    coarse = ME.MinkowskiMaxPooling(3, 2, dimension=3)(x)
    coarser = ME.MinkowskiAvgPooling(2, 2, dimension=3)(coarse)
    return ME.cat(coarse, ME.MinkowskiPoolingTranspose(2, 2, dimension=3)(coarser))


def broadcasts(m, x):
    x = ME.MinkowskiBroadcastAddition()(x, ME.MinkowskiGlobalMaxPooling()(x))
    return ME.MinkowskiBroadcastConcatenation()(x, ME.MinkowskiGlobalSumPooling()(x))


def plain_functions(m, x):
    a = F.gelu(m.norm(x.F[:, 1:3])) * torch.sigmoid(x.F[..., :2])
    b = F.normalize(F.elu(x.F.clone(), 0.5, inplace=True) - F.leaky_relu(x.F, 0.2).tanh())
    joined = F.silu(torch.cat([a, b.view(b.shape[0], -1)], -1)).softmax(dim=1)
    return ME.SparseTensor(F.dropout(joined, training=m.training), x.C)


def unit_rows(m, x):
    a = m.a(x).F
    lengths = torch.norm(a, p=2, dim=1, keepdim=True), torch.linalg.vector_norm(a, 2, -1, True)
    joined = torch.cat([a / lengths[0], a / lengths[1], x.F / x.F.norm(dim=1, keepdim=True)], 1)
    return ME.SparseTensor(joined, x.C)


CROSS = ME.KernelGenerator(3, region_type=ME.RegionType.HYPER_CROSS, dimension=3)
CUSTOM = ME.KernelGenerator(
    region_type=ME.RegionType.CUSTOM, region_offsets=torch.eye(3).int(), dimension=3
)
MINKOWSKI = {
    "unet": small_net,
    "excited": lambda: Net(lambda m, x: m.a(x), a=SEBasicBlock(4, 4, reduction=2, D=3)),
    "shared": lambda: Net(lambda m, x: m.a(m.a(x)) + x, a=conv()),
    "kernels": lambda: nn.Sequential(
        conv(kernel_generator=CROSS),
        conv(kernel_generator=CUSTOM),
        conv(size=[3, 1, 2], stride=[2, 1, 2], dilation=[1, 1, 2], bias=True),
        ME.MinkowskiChannelwiseConvolution(4, 3, bias=True, dimension=3),
        ME.MinkowskiInstanceNorm(4),
        ME.MinkowskiLinear(4, 2),
        ME.MinkowskiSyncBatchNorm(2, affine=False),
    ),
    "generative": lambda: Net(
        generate,
        down=conv(stride=2),
        up=ME.MinkowskiGenerativeConvolutionTranspose(4, 4, 2, 2, dimension=3),
        score=conv(4, 1, 1),
    ),
    "unions": lambda: Net(
        lambda m, x: (m.a(x) + x - x) * m.b(x, m.a(x)), a=conv(expand_coordinates=True), b=conv()
    ),
    "constants": lambda: Net(
        lambda m, x: ME.SparseTensor(m.a.bias * (2 * x.F / 5 - torch.arange(4.0)) + 0.5, x.C),
        a=conv(bias=True),
    ),
    "unit_rows": lambda: Net(unit_rows, a=conv()),
    "pools": lambda: Net(pyramid),
    "broadcasts": lambda: Net(broadcasts),
    "functions": lambda: Net(plain_functions, norm=nn.LayerNorm(2)),
}


@pytest.mark.parametrize("name", MINKOWSKI)
def test_minkowski_layers(name, exported):
    net, x = MINKOWSKI[name](), tensor(seed=1, rows=400)
    output = exported(net, tensor()).run_voxels(x.C, x.F).outputs["features"]
    expected = net.eval()(x)
    assert_same_rows(output, expected.C, expected.F)


@pytest.mark.parametrize("mode", ["UNWEIGHTED_AVERAGE", "RANDOM_SUBSAMPLE", "MAX_POOL"])
def test_a_tensor_field_gives_a_row_for_each_point(mode, exported):
    def segment(m, field):
        y = m.net(field.sparse())
        return m.head(ME.cat(y.cat_slice(field), y.interpolate(field)))

    def field(scans):
        coords = ME.utils.batched_coordinates([s[:, :3] / 0.25 for s in scans], torch.float32)
        how = ME.SparseTensorQuantizationMode[mode]
        return ME.TensorField(torch.cat(scans), coords, quantization_mode=how)

    net = Net(segment, net=small_net(), head=ME.MinkowskiLinear(10, 2)).eval()
    scans = {"fields": ["x", "y", "z", "intensity"], "voxel_size": 0.25}
    example = field([features(300, 4), features(100, 4, seed=1)])
    scan = features(500, 4, seed=2)
    model = exported(net, example, input=scans, classes=["road", "car"])
    assert_near(model.run(scan.numpy()).outputs["features"].features, net(field([scan])).F, 1e-4)
    assert model.classes == ("road", "car")


def test_a_pointnet(exported):
    def field(seed):
        coords = ME.utils.batched_coordinates([features(99, 3, seed) * 3], torch.float32)
        return ME.TensorField(features(99, 4, seed), coords)

    net, x = nn.Sequential(ME.MinkowskiLinear(4, 5), ME.MinkowskiGlobalMaxPooling()), field(1)
    output = exported(net, field(0)).run(torch.cat([x.C[:, 1:], x.F], 1)).outputs["features"]
    assert_same_rows(output, net(x).C, net(x).F)


def test_spconv_layers(exported):
    def unet(m, x):
        x = m.stem(x)
        y = m.up(m.down(x))
        y = spconv.SparseConvTensor(y.features + x.features, y.indices, y.spatial_shape, 2)
        return m.tail(y.replace_feature(m.norm(y.features).relu_()))

    net = Net(
        unet,
        stem=spconv.SparseSequential(spconv.SubMConv3d(4, 8, 3, dilation=2), nn.BatchNorm1d(8)),
        down=spconv.SparseConv3d(8, 6, 3, 2, (0, 1, 1), indice_key="down"),
        up=spconv.SparseInverseConv3d(6, 8, 3, indice_key="down"),
        norm=nn.BatchNorm1d(8),
        tail=spconv.SparseSequential(
            spconv.SparseConv3d(8, 5, 1),
            SparseMaxPool(3, subm=True),
            spconv.SparseAvgPool3d(2),
            spconv.SparseConvTranspose3d(5, 3, 3, 2, 1),
            nn.Linear(3, 2),
        ),
    ).eval()
    x = voxels(1)
    output = exported(net, voxels()).run_voxels(x.indices, x.features).outputs["features"]
    assert_same_rows(output, net(x).indices, net(x).features)


def test_a_detector_with_dense_layers_and_a_dict_of_inputs(exported):
    def detect(m, batch):
        x = spconv.SparseConvTensor(batch["features"], batch["cells"].int(), SHAPE, batch["size"])
        volume = m.sparse(x).dense()
        n, c, d, h, w = volume.shape
        fine = volume.view(n, c * d, h, w)
        joined = torch.cat([fine, m.up(m.down(fine))], dim=1)
        batch["heads"] = [m.head(joined).permute(0, 2, 3, 1).contiguous()]
        return batch

    def batch(x):
        return {"cells": x.indices.long(), "features": x.features, "size": 2}

    net = Net(
        detect,
        sparse=spconv.SparseConv3d(4, 2, 3, 2, 1),
        down=nn.Sequential(
            nn.ZeroPad2d(1), nn.Conv2d(6, 8, 3, 2), nn.BatchNorm2d(8), nn.ReLU(True)
        ),
        up=nn.ConvTranspose2d(8, 4, 2, 2, bias=False),
        head=nn.Conv2d(10, 3, 3, padding="same"),
    ).eval()
    x = voxels(1)
    output = exported(net, batch(voxels())).run_voxels(x.indices, x.features).outputs["heads.0"]
    expected = net(batch(x))["heads"][0]
    assert_same_rows(output, torch.ones(expected.shape[:3]).nonzero(), expected.flatten(0, 2))


def write_through_a_view(m, x):
    x.F[:, :2].relu_()
    return x


def write_through_data(m, x):
    x.F.data.exp_()
    return x


def copy_into_a_buffer(m, x):
    buffer = torch.zeros(1000, 4)
    weight = buffer[:4]
    buffer[:1] = x.F[:1]
    return x.F @ weight


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda m, x: m.odd(x), r"softplus in odd\.module \(Softplus\), at .*test_export\.py:\d+"),
        (lambda m, x: x.F / x.F, "div .* by a tensor"),
        (lambda m, x: x.F / x.shape[0], "div .* with this operand"),
        (lambda m, x: x.F * torch.ones(2, 1, 4), "with broadcasting"),
        (lambda m, x: x.F - x.F.mean(0), "mean"),
        (lambda m, x: x.F.softmax(0), "softmax .* other than the channels"),
        (lambda m, x: x.F[:5], "__getitem__"),
        (lambda m, x: F.gelu(x.F, approximate="tanh"), "approximate"),
        (lambda m, x: F.dropout(x.F), "dropout .* training=True"),
        (lambda m, x: x.F.to(torch.half).float(), "to torch.float16"),
        (lambda m, x: x.F + x.C.float(), "float"),
        (lambda m, x: m.a(x) if x.F.sum() > 0 else x, "__bool__"),
        (lambda m, x: F.leaky_relu(x.F, x.F.max().item()), "item"),
        (lambda m, x: m.a(x) if x.C[:, 0].tolist() else x, "tolist"),
        (lambda m, x: torch.from_numpy(x.F.numpy()), "numpy"),
        (lambda m, x: m.a(x) if x.shape[0] < 10**6 else x, "number of rows"),
        (lambda m, x: m.a(x) if x.F.size(0) % 2 < 2 else x, "number of rows"),
        (lambda m, x: m.a(x) if x.coordinate_manager.size(x.coordinate_key) > 9 else x, "of rows"),
        (lambda m, x: m.a(x) if x.F.nonzero().shape[0] else x, "nonzero"),
        (lambda m, x: ME.SparseTensor(x.F, x.C + 1), "add .* on coordinates"),
        (lambda m, x: m.a(x, coordinates()), "insert"),
        (lambda m, x: ME.MinkowskiPruning()(x, x.F[:, 0] < 0), "lt"),
        (lambda m, x: torch.ones(3), "does not come from the input"),
        (lambda m, x: F.leaky_relu(x.F, torch.rand(()).item()), "depend on its input"),
        (lambda m, x: F.linear(x.F, torch.rand(4, 4)), "differs from the module's"),
        (lambda m, x: x.F / x.F.norm(1, 1, True), "norm .* L2"),
        (lambda m, x: x.F / m.a(x).F.norm(2, 1, True), "another tensor's rows"),
        (lambda m, x: [x, SimpleNamespace(heads=[m.a(x)])], '"1" is a SimpleNamespace'),
        (lambda m, x: {1: x, "1": m.a(x)}, 'two outputs .* "1"'),
        (lambda m, x: None, "returns no tensor"),
        (write_through_a_view, "into a view"),
        (write_through_data, "exp_"),
        (copy_into_a_buffer, "__setitem__"),
    ],
)
def test_what_cannot_be_expressed_is_named_and_nothing_is_written(function, message, tmp_path):
    (tmp_path / "net.json").write_text("older")
    net = Net(function, a=conv(), odd=ME.MinkowskiSoftplus())
    with pytest.raises(UnsupportedError, match=message):
        voxlace.export(net, tensor(), tmp_path / "net")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("net.json", "older")]
    assert net.training


def test_other_objects_pass_through_the_module(exported):
    example = {"x": tensor(), "calibration": SimpleNamespace(axes=torch.eye(3)), "id": "7"}
    net = Net(lambda m, batch: batch | {"x": m.a(batch["x"]), "n": batch["x"].shape[0]}, a=conv())
    assert list(exported(net, example).run_voxels(tensor().C, tensor().F).outputs) == ["x"]


def test_an_output_without_rows_cannot_be_checked(exported):
    with pytest.raises(ValueError, match="no rows to check"):
        exported(Net(lambda m, x: ME.MinkowskiPruning()(x, x.F[:, 0] > 100)), tensor())


@pytest.mark.parametrize("mode", ["UNWEIGHTED_AVERAGE", "UNWEIGHTED_SUM", "MAX_POOL"])
def test_points_are_merged_as_the_example_was(mode, exported):
    net, scan, how = conv(), features(300, 4), ME.SparseTensorQuantizationMode[mode]
    x = ME.SparseTensor(scan, ME.utils.batched_coordinates([scan[:, :3]]), quantization_mode=how)
    model = exported(net, x, input={"fields": list("xyzi"), "voxel_size": 1})
    assert_same_rows(model.run(scan).outputs["features"], x.C, net(x).F)


@pytest.mark.parametrize("mode", ["RANDOM_SUBSAMPLE", "UNWEIGHTED_AVERAGE", "MAX_POOL"])
@pytest.mark.parametrize("chooser", ["field", "call"])
def test_points_are_merged_as_the_examples_field_was(mode, chooser, exported):
    net, scan = conv(), features(300, 4)
    how = {"quantization_mode": ME.SparseTensorQuantizationMode[mode]}
    coords = ME.utils.batched_coordinates([scan[:, :3]], dtype=torch.float32)
    field = ME.TensorField(scan, coords, **(how if chooser == "field" else {}))
    x = field.sparse(**(how if chooser == "call" else {}))
    model = exported(net, x, input={"fields": list("xyzi"), "voxel_size": 1})
    assert_same_rows(model.run(scan).outputs["features"], x.C, net(x).F)


def test_no_input_gives_a_splatted_example(exported):
    scan = features(30, 4)
    field = ME.TensorField(scan, ME.utils.batched_coordinates([scan[:, :3]], dtype=torch.float32))
    with pytest.raises(UnsupportedError, match="splat"):
        exported(conv(), field.splat(), input={"fields": list("xyzi"), "voxel_size": 1})


def test_edited_indices_are_not_forgotten(exported):
    def shift(m, x):
        x = m.a(x)
        x.indices[:, 1] += 1
        return x

    with pytest.raises(UnsupportedError, match="cannot be exported"):
        exported(Net(shift, a=spconv.SubMConv3d(4, 4, 3)), voxels())


@pytest.mark.parametrize("has_rows", [len, lambda x: x.shape[0] != 0])
def test_a_test_for_rows_gives_a_warning(has_rows, exported):
    with pytest.warns(UserWarning, match=r"number of rows is read .*test_export\.py"):
        exported(Net(lambda m, x: m.a(x) if has_rows(x) else x, a=conv()), tensor())


def test_a_read_only_model_is_not_replaced(tmp_path):
    (tmp_path / "net.json").touch(0o444)
    with pytest.raises(OSError, match="read-only"):
        voxlace.export(conv(), tensor(), tmp_path / "net")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("net.json", "")]


def test_work_that_no_output_needs_is_left_out(tmp_path):
    def noisy(m, x):
        m.statistics = m.b(x).F.std(), str(x.F)
        return m.a(x)

    with torch.inference_mode():
        paths = voxlace.export(Net(noisy, a=conv(), b=conv()), tensor(), tmp_path / "net.v2")
    assert [path.name for path in paths] == ["net.v2.json", "net.v2.safetensors"]
    assert [layer["name"] for layer in json.loads(paths[0].read_text())["layers"]] == ["a"]


@pytest.mark.parametrize(
    ("example", "options", "message"),
    [
        (tensor, {"input": {"fields": ["x", "y", "z"], "voxel_size": 1}}, "3 channels"),
        (tensor, {"input": {"fields": list("xyzi"), "voxel_size": 1, "size": 1}}, '"size"'),
        (voxels, {"input": {"fields": list("xyzi"), "spatial_shape": [1] * 3}}, "spatial_shape"),
        (lambda: tensor().F, {}, "must hold one sparse tensor"),
        (lambda: tensor(rows=0), {}, "0 rows"),
    ],
)
def test_mistaken_arguments_are_named(example, options, message, exported):
    net = spconv.SubMConv3d(4, 4, 3) if example is voxels else conv()
    with pytest.raises(ValueError, match=message):
        exported(net, example(), **options)

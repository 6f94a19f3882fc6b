import copy
import pickle

import golden
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import nn
from torch.testing import assert_close
from voxlace import mmcv_ops
from voxlace import spconv as sp

SHAPES = {1: [40], 2: [11, 14], 3: [7, 8, 9]}


def sample(shape=SHAPES[3], channels=4, seed=0):
    torch.manual_seed(seed)
    cells = (torch.rand(2, *shape) < 0.15).nonzero().int()
    cells = cells[torch.randperm(len(cells))]
    return sp.SparseConvTensor(
        torch.randn(len(cells), channels, requires_grad=True), cells, shape, 2
    )


def mask_of(x):
    return x.replace_feature(torch.ones(len(x.features), 1)).dense()


def rebuilt(x):
    return sp.SparseConvTensor(x.features, x.indices.clone(), x.spatial_shape, x.batch_size)


def assert_same(a, b):
    assert_close((a.features, a.indices), (b.features, b.indices), rtol=0, atol=0)
    assert a.spatial_shape == b.spatial_shape


def assert_dense_equivalent(y, expected, inputs):
    assert_close(y.dense(), expected)
    seed = torch.randn_like(expected)
    gradients = (
        torch.autograd.grad(out, inputs, seed, retain_graph=True) for out in (y.dense(), expected)
    )
    assert_close(*gradients, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "scan", "fields", "grid"),
    [
        ("second_backbone", "kitti_000001", 4, "KITTI"),
        ("centerpoint_backbone", "nuscenes_10sweeps", 5, "NUSCENES"),
    ],
)
@torch.no_grad()
def test_the_peers_backbones_give_the_golden_answers(shared, peer_script, name, scan, fields, grid):
    nets = peer_script("nets")
    grid = getattr(nets, grid)
    net = nets.second_backbone(sp, fields, residual=name == "centerpoint_backbone").eval()
    net.load_state_dict(load_file(shared / f"models/{name}.safetensors"), strict=True)
    coords, features = nets.hard_voxels(mmcv_ops, golden.scan(shared, scan, fields), grid)
    y = net(sp.SparseConvTensor(features, coords, grid["shape"], 1))
    golden.check_network(shared, f"{name}.{scan}", y.indices.numpy(), y.features.numpy())


@torch.no_grad()
def test_the_peers_detector_gives_the_golden_boxes(shared, peer_script):
    weights = load_file(shared / "models/second_lite.safetensors")
    detect = peer_script("nets").second_lite(sp, mmcv_ops, weights)
    boxes, scores, _, logits = detect(golden.scan(shared, "kitti_000008_fov", 4))
    expected, _ = golden.load(shared, "networks/second_lite.kitti_000008_fov", "pt")
    assert golden.error(logits[::8, ::8], expected["class_logits_every_8th_cell"]) < 1e-4
    assert_close(boxes[mmcv_ops.nms3d(boxes, scores, 0.01)], expected["boxes"], rtol=0, atol=1e-3)


@pytest.mark.parametrize("dims", [1, 2, 3])
@pytest.mark.parametrize("groups", [1, 2])
def test_convolutions_and_gradients_are_the_dense_ones(dims, groups):
    x, convolve = sample(SHAPES[dims]), getattr(F, f"conv{dims}d")
    ones = torch.ones(1, 1, *[3] * dims)

    layer = getattr(sp, f"SubMConv{dims}d")(4, 6, 3, dilation=2, groups=groups)
    y, inputs = layer(x), [x.features, *layer.parameters()]
    dense = convolve(x.dense(), layer.weight.movedim(-1, 1), layer.bias, 1, 2, 2, groups)
    assert y.indices is x.indices
    assert_dense_equivalent(y, dense * mask_of(x), inputs)

    layer = getattr(sp, f"SparseConv{dims}d")(4, 6, 3, 2, 1, groups=groups).eval()
    y, inputs = layer(x), [x.features, *layer.parameters()]
    dense = convolve(x.dense(), layer.weight.movedim(-1, 1), layer.bias, 2, 1, 1, groups)
    assert_dense_equivalent(y, dense * convolve(mask_of(x), ones, None, 2, 1).sign(), inputs)
    window = layer.kernel_size, layer.stride, layer.padding, layer.dilation
    assert y.spatial_shape == sp.ops.get_conv_output_size(x.spatial_shape, *window)


@pytest.mark.parametrize("dims", [1, 2, 3])
def test_transposed_and_inverse_convolutions_are_the_dense_ones(dims):
    fine, spread = sample(SHAPES[dims]), getattr(F, f"conv_transpose{dims}d")
    x = getattr(sp, f"SparseMaxPool{dims}d")(3, 2, 1, indice_key="down")(fine)

    layer = getattr(sp, f"SparseConvTranspose{dims}d")(4, 6, 3, 2, 1)
    dense = spread(x.dense(), layer.weight.movedim(-1, 0), layer.bias, 2, 1)
    reached = spread(mask_of(x), torch.ones(1, 1, *[3] * dims), None, 2, 1).sign()
    assert_dense_equivalent(layer(x), dense * reached, [fine.features, *layer.parameters()])
    window = layer.kernel_size, layer.stride, layer.padding, layer.dilation, layer.output_padding
    assert layer(x).spatial_shape == sp.ops.get_deconv_output_size(x.spatial_shape, *window)

    layer = getattr(sp, f"SparseInverseConv{dims}d")(4, 6, 3, "down")
    more = [1 - extent % 2 for extent in fine.spatial_shape]
    dense = spread(x.dense(), layer.weight.movedim(-1, 0), layer.bias, 2, 1, more)
    assert layer(x).indices is fine.indices
    assert_dense_equivalent(layer(x), dense * mask_of(fine), [fine.features, *layer.parameters()])


def test_four_dimensions_with_a_flat_kernel_are_a_batch_of_three():
    x = sample([3, 5, 6, 7])
    flat, layer = sp.SparseConv4d(4, 5, [1, 3, 3, 3], [1, 2, 2, 2]), sp.SparseConv3d(4, 5, 3, 2)
    layer.load_state_dict({"weight": flat.weight[:, 0], "bias": flat.bias})
    frames = sp.SparseConvTensor.from_dense(x.dense(channels_first=False).flatten(0, 1))
    assert_close(flat(x).dense(False).flatten(0, 1), layer(frames).dense(False))


def test_a_pointwise_layer_reads_its_weight_as_spconv_does():
    x = sample()
    for layer in (sp.SparseConv3d(4, 6, 1), sp.SubMConv3d(4, 6, 1, stride=2, padding=1)):
        assert layer(x).indices is x.indices
        assert_close(layer(x).features, x.features @ layer.weight.view(4, 6) + layer.bias)


def test_pools_are_the_dense_ones():
    x = sample()
    assert_dense_equivalent(
        sp.SparseMaxPool3d(2)(x), F.max_pool3d(x.dense().relu(), 2), [x.features]
    )
    sums, counts = (F.avg_pool3d(each, 3, 2, 1) for each in (x.dense(), mask_of(x)))
    assert_dense_equivalent(sp.SparseAvgPool3d(3, 2, 1)(x), sums / counts.clamp(1e-3), [x.features])
    samples = [x.features[x.indices[:, 0] == batch] for batch in (0, 1)]
    assert_close(sp.SparseGlobalAvgPool()(x), torch.stack([rows.mean(0) for rows in samples]))
    x.indices[:, 0] *= 2
    x.batch_size = 3
    expected = torch.stack([samples[0].amax(0), torch.zeros(4), samples[1].amax(0)])
    assert_close(sp.SparseGlobalMaxPool()(x), expected)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_edits_of_the_indices_and_the_shape_take_effect(mode):
    subm, down = sp.SubMConv3d(4, 4, 3, indice_key="same"), sp.SparseConv3d(4, 4, 3, 2, 1)
    with mode():
        for x in (subm(sample()), subm(down(sample()))):
            x.spatial_shape = [40, 40, 40]
            assert_same(down(x), down(rebuilt(x)))
            x.indices[:, 1:] *= 2
            assert_same(subm(x), subm(rebuilt(x)))
            twin = x.replace_feature(x.features)
            x.indices = x.indices // torch.tensor([1, 2, 2, 2])
            assert_same(subm(x), subm(rebuilt(x)))
            assert_same(subm(twin), subm(rebuilt(twin)))


def test_an_inverse_takes_a_rebuilt_copied_or_pickled_tensor():
    x = sample()
    with torch.no_grad():
        y = sp.SparseConv3d(4, 4, 2, 2, indice_key="d")(x)
    up, other = sp.SparseInverseConv3d(4, 4, 2, "d"), rebuilt(y)
    other.indice_dict = y.indice_dict
    for twin in (other, copy.deepcopy(y), pickle.loads(pickle.dumps(y))):
        assert_same(up(twin), up(y))
    assert x.indice_dict == {} and y.find_indice_pair("d").indices is x.indices


def test_a_unet_learns(peer_script):
    torch.manual_seed(0)
    net = peer_script("nets").minkunet_spconv(sp, 4, 2, [1] * 8, [8] * 8, 8)
    x = sample([16, 16, 16])
    labels, optimizer = (x.features[:, 0] > 0).long(), torch.optim.Adam(net.parameters(), 0.03)
    losses = []
    for _ in range(15):
        optimizer.zero_grad()
        loss = F.cross_entropy(net(x), labels)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[-1] < losses[0] / 3
    assert all(parameter.grad.any() for parameter in net.parameters())


def test_tables_and_sums():
    a, b = sample(seed=1), sample(seed=2)
    assert_dense_equivalent(
        sp.tables.AddTableMisaligned()([a, b, a]),
        2 * a.dense() + b.dense(),
        [a.features, b.features],
    )
    part = a.select_by_index(a.features[:, 0] > 0)
    total = sp.functional.sparse_add(part, a)
    assert total.indices is a.indices
    assert_close(total.dense(), a.dense() + part.dense())
    fork = sp.ConcatTable().add(sp.Identity()).add(sp.SparseReLU())
    joined = sp.SparseSequential(fork, sp.JoinTable(), sp.ToDense(), nn.Tanh())(a)
    assert_close(joined, torch.cat([a.dense(), a.dense().relu()], 1).tanh())
    assert_close(sp.AddTable()([a, a.minus() + 1]).features, torch.ones_like(a.features))


def test_a_sequence_names_its_modules_and_calls_their_hooks():
    conv = sp.SparseConv3d(4, 4, 3, record_voxel_count=True, algo=sp.ConvAlgo.MaskImplicitGemm)
    net = sp.SparseSequential(conv, norm=nn.BatchNorm1d(4), act=nn.ReLU())
    net.add(sp.SparseBatchNorm(4))
    assert [name for name, _ in net.named_children()] == ["0", "norm", "act", "3"]
    assert len(net) == 4 and net[-2] is net.act
    y, seen = copy.deepcopy(net)(sample()), []
    net.norm.register_forward_hook(lambda *call: seen.append(call[2].shape))
    assert_close(net(sample()).features, y.features, rtol=1e-4, atol=1e-4)
    assert seen == [y.features.shape] and conv.get_max_num_voxels() == len(y.features)
    conv.load_state_dict({"weight": conv.weight, "bias": conv.bias}, strict=True)


def test_plain_modules_take_features_whose_indices_are_yet_to_be_replaced():
    x = sp.SparseConvTensor(torch.randn(3, 2), torch.tensor([[0, 0], [0, 1], [0, 2]]), [3], 1)
    x = sp.SubMConv1d(2, 2, 3)(x)
    norm, rows = torch.nn.BatchNorm1d(2), x.features[:2]
    assert torch.equal(sp.SparseSequential(norm)(x.replace_feature(rows)).features, norm(rows))


def test_an_activation_follows_the_added_input():
    x, layer = sample(), sp.SubMConv3d(4, 4, 3)
    expected = F.leaky_relu(layer(x).features + x.features, 0.3)
    layer.act_type, layer.act_alpha = "LeakyReLU", 0.3
    assert_close(layer(x, x).features, expected)


def test_hard_cases():
    one = sp.SparseConvTensor(torch.ones(1, 1), torch.tensor([[0, 7, 153, 142]]), [8, 200, 200], 1)
    down = sp.SparseConv3d(1, 2, 3, 2, (0, 1, 1))
    empty = sp.SparseSequential(down, nn.BatchNorm1d(2), nn.Linear(2, 3), sp.SubMConv3d(3, 5, 3))(
        one
    )
    assert empty.features.shape == (0, 5) and empty.dense().shape == (1, 5, 3, 100, 100)
    empty.features.sum().backward()
    assert not down.weight.grad.any()
    far = sp.SparseConvTensor(torch.ones(1, 1), torch.tensor([[31, 65535, 65535]]), [65536] * 2, 32)
    assert sp.SparseMaxPool2d(2)(far).indices.tolist() == [[31, 32767, 32767]]
    x, wide = sample(), sp.SubMConv3d(4, 4, 3, indice_key="same")
    narrow = sp.SubMConv3d(4, 4, (1, 3, 3), indice_key="same")(x)
    assert_same(wide(narrow), wide(rebuilt(narrow)))


def test_mistakes_are_named():
    x, subm = sample(), sp.SubMConv3d(4, 4, 3)
    down = sp.SparseConv3d(4, 4, 2, 2, indice_key="d")
    doubled = x.select_by_index(torch.arange(len(x.features) + 2) % len(x.features))
    shuffled = down(x)
    shuffled.indices = shuffled.indices.flip(0)
    for message, call in [
        ("2 rows of the indices repeat", lambda: subm(doubled)),
        ("shape", lambda: subm(sp.SparseConvTensor(x.features, x.indices, [3, 3, 3], 2))),
        ("rows", lambda: subm(x.replace_feature(x.features[1:]))),
        ("takes 4 channels", lambda: subm(x.replace_feature(x.features[:, 1:]))),
        ("is 2D", lambda: sp.SubMConv2d(4, 4, 3)(x)),
        ("integers", lambda: sp.SparseConvTensor(x.features, x.indices.float(), [9] * 3, 2)),
        ("an earlier layer has", lambda: down(down(x))),
        ("no earlier", lambda: sp.SparseInverseConv3d(4, 4, 2, "e")(down(x))),
        ("kernel size", lambda: sp.SparseInverseConv3d(4, 4, 3, "d")(down(x))),
        ("not those", lambda: sp.SparseInverseConv3d(4, 4, 2, "d")(shuffled)),
        ("batch size", lambda: sp.SparseConvTensor(x.features, x.indices, [9] * 3, 1).dense()),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert_same(sp.spatial.RemoveDuplicate()(doubled), x)
    with pytest.raises(NotImplementedError, match="benchmark"):
        sp.SparseConvTensor(x.features, x.indices, [9] * 3, 2, benchmark=True)


def test_points_become_the_golden_voxels(shared):
    case, given = golden.load(shared, "ops/mmcv_hard_voxelize_capped", "pt")
    arguments = (
        given["voxel_size"],
        given["coors_range"],
        4,
        given["max_voxels"],
        given["max_points"],
    )
    generator = pickle.loads(pickle.dumps(sp.PointToVoxel(*arguments)))
    voxels, coords, counts, ids = generator.generate_voxel_with_id(case["points"])
    expected = case["voxels"], case["coors"], case["num_points_per_voxel"]
    assert_close((voxels, coords, counts), expected, rtol=0, atol=0)
    on_host = sp.utils.Point2VoxelCPU3d(*arguments).point_to_voxel(case["points"].numpy())
    np.testing.assert_equal([part.numpy() for part in on_host], [part.numpy() for part in expected])
    assert generator.grid_size == [8, 160, 160]

    cells = mmcv_ops.voxelization(case["points"], *arguments[:2], -1)
    gathered = sp.utils.gather_features_by_pc_voxel_id(coords, ids, -7)
    assert (ids < 0).any() and torch.equal(gathered, torch.where(ids[:, None] < 0, -7, cells))
    filled = generator(case["points"], empty_mean=True)[0]
    assert_close(filled.mean(1), voxels.sum(1) / counts[:, None])

"""MinkowskiEngine's interface, against plain PyTorch and worked examples."""

import copy
import pickle

import pytest
import torch
import voxlace.minkowski as ME
from sparse_samples import assert_near, by_coordinate, coordinates, features, tensor
from torch.nn import functional as F
from voxlace.minkowski import MinkowskiFunctional as MF
from voxlace.minkowski.modules.resnet_block import BasicBlock, Bottleneck
from voxlace.minkowski.modules.senet_block import SEBasicBlock, SEBottleneck

Mode = ME.SparseTensorQuantizationMode


def line(xs, values, **options):
    coords = torch.tensor([[0, x] for x in xs], dtype=torch.int32)
    return ME.SparseTensor(torch.tensor(values).float()[:, None], coords, **options)


def on_line(x):
    return {cell[1]: value.item() for cell, value in by_coordinate(x).items()}


def ones(layer):
    torch.nn.init.ones_(layer.kernel)
    return layer


def assert_same_with_gradients(ours, theirs, *leaves):
    assert_near(ours, theirs)
    weights = features(*ours.shape, seed=9)
    gradients = (torch.autograd.grad((each * weights).sum(), leaves) for each in (ours, theirs))
    for got, expected in zip(*gradients, strict=True):
        assert_near(got, expected, 1e-4)


@pytest.mark.parametrize(
    ("mode", "merged"),
    [
        (Mode.RANDOM_SUBSAMPLE, -3),
        (Mode.UNWEIGHTED_AVERAGE, -2),
        (Mode.UNWEIGHTED_SUM, -4),
        (Mode.MAX_POOL, -1),
    ],
)
def test_equal_rows_are_merged(mode, merged):
    x = line([5, 2, 5], [-3, 7, -1], quantization_mode=mode)
    assert x.F.tolist() == [[merged], [7]]
    assert (x.unique_index.tolist(), x.inverse_mapping.tolist()) == ([0, 1], [0, 1, 0])
    assert x.slice(x).F.tolist() == [[merged], [7], [merged]]
    points = torch.tensor([[0, 5.5], [0, 2.0], [0, 5.1]])
    field = ME.TensorField(torch.tensor([[-3.0], [7], [-1]]), points, quantization_mode=mode)
    assert on_line(field.sparse()) == {5: merged, 2: 7}


def test_a_layer_cannot_write_into_the_callers_features():
    given = -torch.ones(1, 1)
    ME.MinkowskiReLU(inplace=True)(ME.SparseTensor(given, torch.IntTensor([[0, 0]])))
    assert given.item() == -1


def test_batches_split_in_row_order_and_may_be_empty():
    coords = torch.IntTensor([[2, 5], [0, 6], [2, 7], [0, 8]])
    x = ME.SparseTensor(torch.arange(4.0)[:, None], coords)
    cells, values = x.decomposed_coordinates_and_features
    assert [each.tolist() for each in cells] == [[[6], [8]], [], [[5], [7]]]
    assert [each.tolist() for each in values] == [[[1], [3]], [], [[0], [2]]]
    assert len(x.features_at(3)) == 0
    pooled = ME.MinkowskiGlobalSumPooling()(x)
    assert (pooled.C.tolist(), pooled.F.tolist()) == ([[0, 0], [2, 0]], [[4], [2]])
    assert ME.MinkowskiBroadcast()(x, pooled).F.tolist() == [[2], [4], [2], [4]]
    assert x.coordinate_manager.number_of_unique_batch_indices() == 2


def test_arithmetic_meets_on_the_union():
    a = line([0, 1], [6, 2])
    b = line([0, 2], [3, 5], coordinate_manager=a.coordinate_manager)
    assert on_line(a + b) == {0: 9, 1: 2, 2: 5}
    assert on_line(a - b) == {0: 3, 1: 2, 2: -5}
    assert on_line(a * b) == {0: 18, 1: 0, 2: 0}
    assert on_line(a / b) == {0: 2, 1: 2, 2: 0}
    assert on_line(ME.MinkowskiUnion()(a, b, a)) == {0: 15, 1: 4, 2: 5}
    assert on_line(a * torch.tensor([2.0]) - a) == {0: 6, 1: 2}
    assert on_line(ME.mean(a, a * 3)) == {0: 12, 1: 4}
    assert on_line(ME.var([a, a * 3])) == {0: 36, 1: 4}


@pytest.mark.parametrize("name", ["add", "sub", "mul"])
def test_arithmetic_has_the_gradients_of_dense_tensors(name):
    a = tensor(dims=2, side=12, low=0, rows=60)
    b = tensor(dims=2, side=12, low=0, rows=60, seed=1, manager=a.coordinate_manager)
    leaves = a.F.requires_grad_(), b.F.requires_grad_()
    shape = torch.Size([2, 4, 12, 12])
    ours = getattr(a, f"__{name}__")(b).dense(shape)[0]
    theirs = getattr(torch, name)(a.dense(shape)[0], b.dense(shape)[0])
    assert_same_with_gradients(ours.flatten(1), theirs.flatten(1), *leaves)


def test_broadcasts_follow_the_batch_index():
    x = tensor()
    pruned = ME.MinkowskiPruning()(x, x.F[:, 0] > 0)
    pooled = ME.MinkowskiGlobalAvgPooling()(pruned)
    assert pooled.coordinate_map_key == ME.MinkowskiGlobalMaxPooling()(x).coordinate_map_key
    leaves = x.F.requires_grad_(), pooled.F.requires_grad_()
    for layer, plain in (
        (ME.MinkowskiBroadcastAddition(), torch.add),
        (ME.MinkowskiBroadcastMultiplication(), torch.mul),
        (ME.MinkowskiBroadcastConcatenation(), lambda a, b: torch.cat([a, b], 1)),
    ):
        assert_same_with_gradients(layer(x, pooled).F, plain(x.F, pooled.F[x.C[:, 0]]), *leaves)
    with pytest.raises(ValueError, match="global pooling"):
        ME.MinkowskiBroadcast()(x, pruned)


@pytest.mark.parametrize(
    "options",
    [{}, {"momentum": None}, {"affine": False}, {"track_running_stats": False}],
    ids=str,
)
@pytest.mark.parametrize("kind", [ME.MinkowskiBatchNorm, ME.MinkowskiSyncBatchNorm])
def test_batch_norm_is_pytorchs(kind, options):
    ours, theirs = kind(4, **options), torch.nn.BatchNorm1d(4, **options)
    for parameter in theirs.parameters():
        torch.nn.init.uniform_(parameter, 0.5, 2)
    ours.bn.load_state_dict(theirs.state_dict())
    for seed, training in enumerate([True, True, False]):
        x = tensor(seed=seed)
        x.requires_grad_()
        weights = features(*x.shape, seed=9)
        results = ours.train(training)(x).F, theirs.train(training)(x.F)
        assert_near(*results)
        got, expected = (
            torch.autograd.grad((result * weights).sum(), [x.F, *layer.parameters()])
            for result, layer in zip(results, (ours, theirs), strict=True)
        )
        torch.testing.assert_close(got, expected, rtol=1e-4, atol=1e-5)
        torch.testing.assert_close(ours.bn.state_dict(), theirs.state_dict())


def test_hooks_on_a_wrapped_module_run():
    layer = ME.MinkowskiBatchNorm(4)
    layer.bn.register_forward_hook(lambda module, inputs, output: output * 0 + 7)
    assert (layer(tensor()).F == 7).all()


def test_instance_norm_is_per_batch():
    layer, x = ME.MinkowskiInstanceNorm(4), tensor()
    for parameter in layer.parameters():
        torch.nn.init.uniform_(parameter, 0.5, 2)
    x.requires_grad_()
    plain = torch.zeros(x.shape)
    for rows in x.decomposition_permutations:
        variance, mean = torch.var_mean(x.F[rows], 0, correction=0)
        plain[rows] = (x.F[rows] - mean) / (variance + 1e-8).sqrt() * layer.weight + layer.bias
    assert_same_with_gradients(layer(x).F, plain, x.F, *layer.parameters())


def test_convolution_onto_given_coordinates():
    x, conv = line([0, 1, 4], [1, 10, 100]), ones(ME.MinkowskiConvolution(1, 1, 3, dimension=1))
    where = torch.IntTensor([[0, 2], [0, 3], [0, 9]])
    result = conv(x, where)
    assert on_line(result) == {2: 10, 3: 100, 9: 0}
    assert conv(x, result).coordinate_map_key == result.coordinate_map_key
    assert on_line(conv(x, result.coordinate_map_key)) == on_line(result)
    coarse = line([0, 2], [1, 10], tensor_stride=2)
    assert on_line(conv(coarse, torch.IntTensor([[0, 4]]))) == {4: 10}
    up = ones(ME.MinkowskiConvolutionTranspose(1, 1, 2, stride=2, dimension=1))
    assert on_line(up(coarse, torch.IntTensor([[0, 1], [0, 3]]))) == {1: 1, 3: 10}


def test_custom_and_cross_kernels():
    offsets = torch.IntTensor([[2], [-1]])
    taps = ME.KernelGenerator(region_type=ME.RegionType.CUSTOM, region_offsets=offsets, dimension=1)
    conv = ME.MinkowskiConvolution(1, 1, kernel_generator=taps, dimension=1)
    conv.kernel.data = torch.tensor([1.0, 1000]).view(2, 1, 1)
    assert on_line(conv(line([0, 1, 2], [1, 2, 4]))) == {0: 4, 1: 1000, 2: 2000}
    cross = ME.KernelGenerator(3, region_type=ME.RegionType.HYPER_CROSS, dimension=2)
    conv = ones(ME.MinkowskiConvolution(1, 1, kernel_generator=cross, dimension=2))
    square = ME.to_sparse_all(torch.ones(1, 1, 3, 3))
    assert conv(square).dense()[0][0, 0].tolist() == [[3, 4, 3], [4, 5, 4], [3, 4, 3]]


def test_an_upsampling_returns_to_the_pruned_rows():
    x = line([0, 1, 2, 3], [1, 2, 3, 4])
    pruned = ME.MinkowskiPruning()(x, x.F[:, 0] < 4)
    down = ME.MinkowskiSumPooling(2, 2, dimension=1)(pruned)
    joined = ME.cat(ME.MinkowskiPoolingTranspose(2, 2, dimension=1)(down), pruned)
    assert joined.F.tolist() == [[3, 1], [3, 2], [3, 3]]


def test_no_rows_pass_through_layers_and_their_gradients():
    x = tensor()
    x.requires_grad_()
    net = torch.nn.Sequential(
        ME.MinkowskiConvolution(4, 4, 3, stride=2, bias=True, dimension=3),
        ME.MinkowskiBatchNorm(4),
        ME.MinkowskiInstanceNorm(4),
        ME.MinkowskiMaxPooling(2, 2, dimension=3),
        ME.MinkowskiGenerativeConvolutionTranspose(4, 2, 2, 2, dimension=3),
        ME.MinkowskiGlobalAvgPooling(),
    )
    result = net(ME.MinkowskiPruning()(x, torch.zeros(len(x), dtype=torch.bool)))
    assert result.shape == (0, 2)
    result.F.sum().backward()
    assert not any(leaf.grad.any() for leaf in (x.F, *net.parameters()))
    assert result.decomposed_features == []


@pytest.fixture
def field():
    points = features(300, 4, seed=3) * 2
    points[:, 0] = torch.arange(300) % 2
    return ME.TensorField(features(300, 2).requires_grad_(), points)


def test_a_field_is_sliced_from_any_stride(field):
    voxels = field.sparse()
    coarse = ME.MinkowskiAvgPooling(2, 2, dimension=3)(voxels)
    for x, stride in ((voxels, 1), (coarse, 2)):
        cells = (field.C // torch.tensor([1, *[stride] * 3])).int() * stride
        cells[:, 0] = field.C[:, 0]
        values = by_coordinate(x)
        expected = torch.stack([values[tuple(cell)] for cell in cells.tolist()])
        assert torch.equal(x.slice(field).F, expected)
        assert torch.equal(x.F[field.inverse_mapping(x.coordinate_map_key)], expected)
        assert torch.equal(x.cat_slice(field).F, torch.cat([expected, field.F], 1))
    highest = torch.stack([each.amax(0) for each in field.decomposed_features])
    assert_same_with_gradients(ME.MinkowskiGlobalMaxPooling()(field).F, highest, field.F)


def test_splatting_and_interpolation_use_the_multilinear_weights(field):
    voxels = field.splat()
    distance = (field.C[:, None] - voxels.C[None]).abs()
    weights = (1 - distance).clamp(min=0).prod(2)
    assert_same_with_gradients(voxels.F, weights.T @ field.F, field.F)
    voxels.detach().requires_grad_()
    assert_same_with_gradients(voxels.interpolate(field).F, weights @ voxels.F, voxels.F)
    result, (rows, points), linked = ME.MinkowskiInterpolation(True, True)(voxels, field.C)
    assert_same_with_gradients(result, weights @ voxels.F, voxels.F)
    assert_near(linked, weights[points, rows])
    size = torch.Size(weights.shape)
    assert_near(ME.spmm(points, rows, linked, size, voxels.F), result)


def test_dense_and_sparse_forms():
    x = line([-2, 2], [3, 5], tensor_stride=2)
    dense, low, stride = x.dense(min_coordinate=torch.IntTensor([-4]))
    assert (dense.tolist(), low.tolist(), stride.tolist()) == ([[[0, 3, 0, 5]]], [[-4]], [2])
    assert x.sparse()[0].to_dense().tolist() == [[[3], [0], [5]]]
    assert x.C.tolist() == [[0, -2], [0, 2]]
    assert on_line(ME.to_sparse(dense)) == {1: 3, 3: 5}
    assert on_line(ME.to_sparse(dense.transpose(1, 2), format="BXC")) == {1: 3, 3: 5}
    assert torch.equal(ME.MinkowskiToDenseTensor()(ME.MinkowskiToSparseTensor()(dense)), dense)
    with pytest.raises(ValueError, match="below the minimum"):
        x.dense()
    with pytest.raises(ValueError, match="outside"):
        x.dense(torch.Size([1, 1, 2]), torch.IntTensor([-4]))


def test_the_manager_relates_its_maps():
    x = line([3, 0, 1], [1, 2, 3])
    manager, key = x.coordinate_manager, x.coordinate_map_key
    coarse = manager.stride(key, 2)
    assert (coarse.get_key(), manager.size(coarse)) == (([2], ""), 2)
    assert [each.tolist() for each in manager.stride_map(key, coarse)] == [[0, 1, 2], [1, 0, 0]]
    pooled = manager.kernel_map(key, coarse, 2, 2, is_pool=True)
    assert sorted(pooled[0].T.tolist()) == [[0, 1], [1, 0], [2, 0]]
    other = manager.insert_and_map(torch.IntTensor([[0, 2], [0, 3]]))[0]
    both = ME.CoordinateMapKey(2)
    links = manager.union_map([key, other], both)
    assert manager.get_coordinates(both)[:, 1].tolist() == [0, 1, 2, 3]
    assert [each.tolist() for each in links] == [[[0, 1, 2], [3, 0, 1]], [[0, 1], [2, 3]]]


def test_the_functions_are_the_layers_and_set_their_output_key():
    x = ME.MinkowskiSumPooling(2, 2, dimension=3)(tensor())
    key, manager, shape = x.coordinate_map_key, x.coordinate_manager, (3, 2)

    def check(expected, function, *arguments):
        out_key = ME.CoordinateMapKey(4)
        assert torch.equal(function().apply(x.F, *arguments, key, out_key, manager), expected.F)
        assert torch.equal(manager.get_coordinates(out_key), expected.C)

    for kind in (ME.MinkowskiConvolution, ME.MinkowskiConvolutionTranspose):
        conv = kind(4, 2, *shape, dimension=3)
        check(conv(x), type(conv.conv), conv.kernel, conv.kernel_generator, conv.convolution_mode)
    for kind in (ME.MinkowskiMaxPooling, ME.MinkowskiPoolingTranspose):
        pool = kind(*shape, dimension=3)
        check(pool(x), type(pool.pooling), pool.pooling_mode, pool.kernel_generator)
    pool, mask = ME.MinkowskiGlobalMaxPooling(), x.F[:, 0] > 0
    check(pool(x), ME.MinkowskiGlobalPoolingFunction, pool.pooling_mode)
    check(ME.MinkowskiPruning()(x, mask), ME.MinkowskiPruningFunction, mask)

    pooled, mode = pool(x), ME.BroadcastMode.ELEMENTWISE_MULTIPLICATION
    arguments = x.F, pooled.F, mode, key, pooled.coordinate_map_key, manager
    assert torch.equal(ME.MinkowskiBroadcastFunction.apply(*arguments), x.F * pooled.F[x.C[:, 0]])
    doubled = ME.MinkowskiUnionFunction.apply([key, key], ME.CoordinateMapKey(4), manager, x.F, x.F)
    assert torch.equal(doubled, 2 * x.F)
    normal = ME.MinkowskiInstanceNormFunction.apply(x.F, key, None, manager)
    assert_near(normal, ME.MinkowskiStableInstanceNorm(4)(x).F)
    assert_near(ME.MinkowskiInterpolationFunction.apply(x.F, x.C.float(), key, manager)[0], x.F)


def test_stacks_and_their_summary(capsys):
    x, linear = tensor(), ME.MinkowskiLinear(4, 4)
    linear.linear.bias.requires_grad_(False)
    stack = ME.MinkowskiStackCat(ME.MinkowskiStackSum(linear, torch.nn.Identity()), linear)
    assert torch.equal(stack(x).F, torch.cat([linear(x).F + x.F, linear(x).F], 1))
    assert ME.utils.summary(stack, x) == (20, 16)
    assert f"[{len(x)}, 4]" in capsys.readouterr().out


def test_tensors_can_share_one_manager():
    ME.set_sparse_tensor_operation_mode(ME.SparseTensorOperationMode.SHARE_COORDINATE_MANAGER)
    try:
        assert on_line(line([0], [1]) + line([0, 1], [2, 3])) == {0: 3, 1: 3}
    finally:
        ME.set_sparse_tensor_operation_mode(
            ME.SparseTensorOperationMode.SEPARATE_COORDINATE_MANAGER
        )
        ME.clear_global_coordinate_manager()


def test_tensors_are_copied_and_pickled(field):
    x = ME.MinkowskiMaxPooling(2, 2, dimension=3)(tensor())
    assert_near((copy.deepcopy(x) + x).F, 2 * x.F)
    a, b, points = pickle.loads(pickle.dumps((x, x * 3, field)))
    assert torch.equal(a.C, x.C) and a.tensor_stride == [2, 2, 2]
    assert_near((a + b).F, 4 * x.F)
    assert torch.equal(points.sparse().F, field.sparse().F)


def test_activations_are_pytorchs(field):
    x = tensor()
    assert torch.equal(ME.MinkowskiLeakyReLU(0.3)(x).F, F.leaky_relu(x.F, 0.3))
    assert torch.equal(ME.MinkowskiReLU()(x).F, x.F.relu()) and (x.F < 0).any()
    assert ME.MinkowskiReLU()(x * torch.nan).F.isnan().all()
    assert torch.equal(MF.softmax(x, dim=1).F, x.F.softmax(1))
    assert torch.equal(MF.relu(field).sparse().C, field.sparse().C)
    assert MF.mse_loss(x, x.F + 2).item() == pytest.approx(4)
    assert list(ME.MinkowskiPReLU().state_dict()) == ["module.weight"]
    assert list(ME.MinkowskiLinear(1, 1).state_dict()) == ["linear.weight", "linear.bias"]


@pytest.mark.parametrize(
    ("make", "convolutions"),
    [
        (lambda: BasicBlock(16, 16, dimension=3), 2),
        (lambda: Bottleneck(16, 4, dimension=3), 3),
        (lambda: SEBasicBlock(16, 16, reduction=4, D=3), 2),
        (lambda: SEBottleneck(16, 4, reduction=4, D=3), 3),
    ],
)
def test_residual_blocks(make, convolutions):
    block, x = make().eval(), tensor(16)
    y = block.norm2(block.conv2(MF.relu(block.norm1(block.conv1(x)))))
    y = block.norm3(block.conv3(MF.relu(y))) if convolutions == 3 else y
    y = block.se(y) if hasattr(block, "se") else y
    assert torch.equal(block(x).F, (y.F + x.F).relu())
    block.train()(x).F.sum().backward()
    assert all(parameter.grad is not None for parameter in block.parameters())


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: ME.SparseTensor(features(3, 1), coordinates()), "3 rows"),
        (lambda: line([1], [1], tensor_stride=2), "multiple"),
        (lambda: line([1, 1], [1, 2], quantization_mode=Mode.NO_QUANTIZATION), "repeated"),
        (lambda: ME.SparseTensor(features(1, 1), torch.tensor([[0, 2**31]])), "leave int32"),
        (lambda: tensor() + tensor(), "different coordinate managers"),
        (lambda: ME.cat(x := tensor(), tensor(manager=x.coordinate_manager)), "same coordinates"),
        (lambda: ME.MinkowskiConvolution(4, 4, 3), "dimension"),
        (lambda: ME.MinkowskiConvolution(4, 4, dimension=3), "kernel_size"),
        (lambda: ME.MinkowskiConvolution(5, 4, 3, dimension=3)(tensor()), "takes 5 channels"),
        (lambda: ME.MinkowskiConvolution(4, 4, 3, dimension=2)(tensor()), "size has 2"),
        (lambda: ME.MinkowskiConvolution(4, 4, 3, dimension=1)(tensor()), "kernel has the shape"),
        (lambda: ME.MinkowskiConvolution(4, 4, 3, dimension=3)(tensor().F), "takes a SparseTensor"),
        (lambda: ME.MinkowskiPruning()(tensor(), torch.ones(3) > 0), "booleans"),
        (lambda: ME.MinkowskiBatchNorm(1)(line([0], [1])), "more than one row"),
        (ME.CoordsManager, "CoordsManager"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises((ValueError, TypeError, NotImplementedError), match=message):
        mistake()

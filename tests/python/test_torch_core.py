"""What the layer under the drop-ins promises: fresh weights, any tensor, and flat memory."""

import copy
import gc
import pickle
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
import torch
import voxlace.minkowski as ME
from sparse_samples import assert_near, coordinates, features, small_net, tensor
from voxlace import _abi
from voxlace import _torch as core
from voxlace._torch import engine, memory

CPU = torch.device("cpu")


@pytest.fixture
def threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.mark.parametrize(
    "write",
    [
        lambda p: p.data.mul_(2),
        lambda p: p.data.view(-1)[-1:].add_(1),
        lambda p: setattr(p, "data", p.data * 3),
        lambda p: p.detach().numpy().fill(0.25),
    ],
)
def test_no_write_to_the_weights_is_missed(write):
    net, x = small_net().eval(), tensor()
    with torch.inference_mode():
        before = net(x).F
    for values in (*net.parameters(), net[1].bn.running_var):
        write(values)
    fresh = small_net().eval()
    fresh.load_state_dict(net.state_dict())
    with torch.inference_mode():
        assert torch.equal(net(x).F, fresh(tensor()).F)
        assert not torch.equal(net(x).F, before)


@pytest.mark.parametrize(
    "view",
    [
        lambda f: f.T.contiguous().T,
        lambda f: torch.cat([f, f], 1)[:, 4:],
        lambda f: f.repeat_interleave(2, 1)[:, ::2],
        lambda f: f[:1].expand_as(f),
    ],
)
def test_strides_change_no_bit(view):
    x, net = tensor(), small_net()
    results = []
    for rows in (view(x.F), view(x.F).contiguous()):
        key, manager = x.coordinate_map_key, x.coordinate_manager
        y = net(ME.SparseTensor(rows.requires_grad_(), None, 1, key, manager)).F
        results.append([y, *torch.autograd.grad(y.sum(), [rows, *net.parameters()])])
        net[0].kernel.data = net[0].kernel.data.mT.contiguous().mT
    torch.testing.assert_close(*results, rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_is_widened(dtype):
    conv, coords = ME.MinkowskiConvolution(4, 2, 3, dimension=3).to(dtype), coordinates()
    rows = features(len(coords), 4).to(dtype).requires_grad_()
    result = conv(ME.SparseTensor(rows, coords)).F
    result.sum().backward()
    assert rows.grad.dtype == conv.kernel.grad.dtype == dtype
    assert torch.equal(result, conv.float()(ME.SparseTensor(rows.float(), coords)).F.to(dtype))


def test_autocast_trains():
    net = torch.nn.Sequential(ME.MinkowskiLinear(4, 4), small_net())
    expected = net(tensor()).F
    with torch.autocast("cpu", torch.bfloat16):
        result = net(tensor()).F
    assert_near(result, expected, 0.05)
    result.float().square().sum().backward()
    assert all(parameter.grad.any() for parameter in net.parameters())


def test_other_types_and_devices_are_refused_by_name():
    with pytest.raises(NotImplementedError, match="float64"):
        small_net()(tensor().double())
    with pytest.raises(ValueError, match="kernel and the coordinates are on meta"):
        small_net().to("meta")(tensor())
    with pytest.raises(NotImplementedError, match="not on meta"):
        core.Manager(torch.device("meta"))


LAYERS = [
    ME.MinkowskiConvolution(4, 4, 3, dimension=3).requires_grad_(False),
    ME.MinkowskiInstanceNorm(4).requires_grad_(False),
    ME.MinkowskiAvgPooling(2, 2, dimension=3),
    lambda x: x * x,
]


@pytest.mark.parametrize("layer", LAYERS)
def test_a_second_derivative_is_refused(layer):
    """As in a gradient penalty, the gradient that arrives at the layer is a constant."""
    x = tensor()
    x.requires_grad_()
    with pytest.raises(NotImplementedError, match="create_graph"):
        torch.autograd.grad(layer(x).F.sum(), x.F, create_graph=True)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("layer", LAYERS)
def test_a_trace_is_refused(layer):
    x = tensor()
    with torch.no_grad(), pytest.raises(NotImplementedError, match=r"jit\.trace"):
        torch.jit.trace(lambda rows: layer(x._like(rows)).F, x.F)


def test_parameters_may_move_between_the_two_passes():
    """As they do when a trainer offloads them."""
    net, x = small_net(), tensor()
    expected = step(net, x)[1:]
    loss = net(x).F.square().sum()
    for parameter in net.parameters():
        parameter.data = torch.stack([parameter.data, parameter.data + 1], -1)[..., 0]
    gradients = torch.autograd.grad(loss, list(net.parameters()))
    torch.testing.assert_close(list(gradients), expected, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("value", "dtype"),
    [(2**32 + 1, torch.int64), (2**64 - 1, torch.uint64), (2**31, torch.uint32), (3e9, None)],
)
def test_coordinates_never_wrap(value, dtype):
    with pytest.raises(ValueError, match="int32"):
        ME.SparseTensor(torch.ones(1, 1), torch.tensor([[0, value]], dtype=dtype))


def step(net, x):
    result = net(x).F
    return [result, *torch.autograd.grad(result.square().sum(), list(net.parameters()))]


def test_the_thread_count_is_pytorchs_and_changes_no_bit(threads):
    results = []
    for count in (1, 3):
        threads(count)
        assert _abi.lib.vlx_context_threads(engine.current(CPU)._context) == count
        results.append(step(small_net(), tensor(rows=20000, side=40)))
    torch.testing.assert_close(*results, rtol=0, atol=0)


def test_threads_share_a_network_and_a_tensor():
    net, shared = small_net().eval(), tensor(rows=3000, side=20)
    expected = step(net, tensor(rows=3000, side=20))
    with ThreadPoolExecutor(4) as pool:
        inputs = [shared, None] * 6
        for result in pool.map(lambda x: step(net, x or tensor(rows=3000, side=20)), inputs):
            torch.testing.assert_close(result, expected, rtol=0, atol=0)


def test_modules_are_copied_and_pickled_after_a_run():
    net = ME.MinkowskiSyncBatchNorm.convert_sync_batchnorm(small_net())
    expected = net(tensor()).F
    for other in (copy.deepcopy(net), pickle.loads(pickle.dumps(net))):
        assert torch.equal(other(tensor()).F, expected)


def test_autograd_keeps_the_manager_until_it_is_done():
    net, x = small_net(), tensor()
    manager = weakref.ref(x._site.manager)
    loss = net(x).F.square().sum()
    del x
    net(tensor(seed=5))  # Would reuse a manager that had gone.
    gradients = torch.autograd.grad(loss, list(net.parameters()))
    torch.testing.assert_close(list(gradients), step(net, tensor())[1:], rtol=0, atol=0)
    gc.disable()
    try:
        del loss
        assert manager() is None
    finally:
        gc.enable()


def test_memory_is_recycled_only_when_its_last_view_has_gone():
    core.release_memory()
    first = memory.empty((1000, 64), CPU)
    address, view = first.data_ptr(), first.numpy()[5]
    del first
    second = memory.empty((1000, 64), CPU)
    assert second.data_ptr() != address and address % 64 == 0
    del view
    assert memory.empty((900, 64), CPU).data_ptr() == address


def test_idle_memory_is_bounded_when_frames_grow():
    core.release_memory()
    for rows in range(1000, 9000, 200):
        memory.empty((rows, 64), CPU)
    pool = memory.pool
    assert pool.used + sum(block.size for block in pool.idle) <= 2 * pool.peak


def test_a_thousand_training_steps_leave_memory_flat(threads):
    threads(1)
    core.release_memory()
    net = small_net(channels=48)
    optimizer = torch.optim.SGD(net.parameters(), 1e-3)
    frames = [coordinates(900 + 20 * seed, side=10, seed=seed) for seed in range(5)]
    frames = [(features(len(coords), 48).requires_grad_(), coords) for coords in frames]

    def train(steps):
        for index in range(steps):
            optimizer.zero_grad()
            net(ME.SparseTensor(*frames[index % 5])).F.square().mean().backward()
            optimizer.step()
        arenas = [
            _abi.lib.vlx_manager_memory(each).capacity_bytes for each in engine.current(CPU).idle
        ]
        blocks = memory.pool.used + sum(block.size for block in memory.pool.idle)
        return arenas, blocks, len(gc.get_objects())

    gc.collect()
    gc.disable()  # Nothing may wait for the collector.
    try:
        arenas, blocks, objects = train(50)
        after = train(950)
        tracemalloc.start()
        train(5)
        held = tracemalloc.get_traced_memory()[0]
        train(50)
        growth = tracemalloc.get_traced_memory()[0] - held
    finally:
        tracemalloc.stop()
        gc.enable()
    assert len(arenas) == 1 and arenas[0] > 0 and blocks > 0
    assert after[:2] == (arenas, blocks)
    assert after[2] - objects < 50
    assert growth < 50_000


def test_cuda_memory_comes_from_pytorch():
    options = engine.cuda_options(index=1, stream=0x50)
    assert (options.device, options.device_index, options.stream) == (_abi.Device.CUDA, 1, 0x50)
    allocator = options.device_allocator
    with (
        mock.patch("torch.cuda.caching_allocator_alloc", return_value=0x1000) as allocate,
        mock.patch("torch.cuda.caching_allocator_delete") as release,
    ):
        assert allocator.allocate(allocator.user, 512, 0x50) == 0x1000
        allocate.assert_called_once_with(512, 1, 0x50)
        allocator.release(allocator.user, 0x1000, 0x50)
        release.assert_called_once_with(0x1000)
        allocate.side_effect = torch.OutOfMemoryError
        assert allocator.allocate(allocator.user, 512, None) is None


def test_a_call_from_another_stream_is_fenced():
    log = mock.Mock()
    with mock.patch.object(engine.Engine, "__init__", return_value=None):
        log.own.cuda_stream = log.own.device.index = 0
        gpu = engine.CudaEngine(log.own)
        gpu.device = log.own.device
    for current in (log.own, log.other):
        with mock.patch("torch.cuda.current_stream", return_value=current), gpu.in_order():
            log.work()
    call = mock.call
    fenced = [call.own.wait_stream(log.other), call.work(), call.other.wait_stream(log.own)]
    assert log.mock_calls == [call.work(), *fenced]


@pytest.mark.gpu
def test_a_gpu_gives_the_results_of_the_cpu():
    x = tensor()
    with torch.cuda.stream(torch.cuda.Stream()):
        results = step(small_net().cuda(), ME.SparseTensor(x.F, x.C, device="cuda"))
        for got, expected in zip(results, step(small_net(), x), strict=True):
            assert_near(got.cpu(), expected, 1e-4)

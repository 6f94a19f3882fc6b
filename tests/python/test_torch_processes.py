"""Training in several processes: DataLoader workers, and two ranks over loopback."""

import datetime
import multiprocessing
import os

import torch
import torch.distributed as dist
import voxlace.minkowski as ME
from sparse_samples import assert_near, coordinates, features, small_net, tensor

PATIENCE = 120  # Seconds.


class Clouds(torch.utils.data.Dataset):
    def __init__(self):
        self.net = small_net().eval()

    def __len__(self):
        return 4

    def __getitem__(self, index):
        points = features(5000, 4, seed=index)
        cells, kept = ME.utils.sparse_quantize(points[:, :3], points, quantization_size=0.2)
        with torch.no_grad():
            return cells, self.net(ME.SparseTensor(kept, ME.utils.batched_coordinates([cells]))).F


def collate(samples):
    coords, rows = ME.utils.batch_sparse_collate(samples)
    return ME.SparseTensor(rows, coords)


def test_forked_workers_give_the_batches_of_the_parent():
    clouds = Clouds()
    options = {"batch_size": 2, "collate_fn": collate}
    expected = list(torch.utils.data.DataLoader(clouds, **options))  # Starts the thread pools.
    forked = torch.utils.data.DataLoader(
        clouds, num_workers=2, multiprocessing_context="fork", timeout=PATIENCE, **options
    )
    for got, batch in zip(forked, expected, strict=True):
        assert torch.equal(got.C, batch.C) and torch.equal(got.F, batch.F)


def frames(rank):
    """Unequal ones; and in the last step, rank 1 has no rows."""
    for step in range(3):
        coords = coordinates(100 + 200 * rank, batches=1, seed=2 * step + rank)
        coords = coords[:0] if (step, rank) == (2, 1) else coords
        yield coords[:, 1:], features(len(coords), 4, seed=step + rank) + rank


def train(net, batches, share):
    optimizer = torch.optim.SGD(net.parameters(), 0.1)
    for samples in batches:
        optimizer.zero_grad()
        (net(collate(samples)).F.square().sum() * share / 400).backward()
        optimizer.step()


def run_rank(rank, folder):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    timeout = datetime.timedelta(seconds=PATIENCE)
    dist.init_process_group("gloo", f"file://{folder}/store", timeout, world_size=2, rank=rank)
    net = ME.MinkowskiSyncBatchNorm.convert_sync_batchnorm(small_net())
    wrapped = torch.nn.parallel.DistributedDataParallel(net)
    train(wrapped, ([frame] for frame in frames(rank)), share=2)  # The ranks are averaged.
    torch.save(net.state_dict(), folder / f"{rank}.pt")
    dist.destroy_process_group()


def test_two_ranks_equal_one_process_with_the_joined_batch(tmp_path):
    spawn = multiprocessing.get_context("spawn")
    ranks = [spawn.Process(target=run_rank, args=(rank, tmp_path), daemon=True) for rank in (0, 1)]
    for process in ranks:
        process.start()
    net = small_net()
    train(net, zip(frames(0), frames(1), strict=True), share=1)
    for process in ranks:
        process.join(PATIENCE)
        process.kill()
    assert [process.exitcode for process in ranks] == [0, 0]
    assert not torch.equal(net[0].kernel, small_net()[0].kernel)
    for rank in (0, 1):
        state = torch.load(tmp_path / f"{rank}.pt")
        assert state.keys() == net.state_dict().keys()
        for name, expected in net.state_dict().items():
            assert_near(state[name], expected, 1e-4)


def test_conversion_shares_the_tensors_and_keeps_the_mode():
    net = small_net().eval()
    before, expected = list(net.parameters()), net(tensor()).F
    net = ME.MinkowskiSyncBatchNorm.convert_sync_batchnorm(net)
    assert isinstance(net[3].norm2, ME.MinkowskiSyncBatchNorm)
    assert all(a is b for a, b in zip(before, net.parameters(), strict=True))
    assert torch.equal(net(tensor()).F, expected)

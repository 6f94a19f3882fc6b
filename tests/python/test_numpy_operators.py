import itertools
from concurrent.futures import ThreadPoolExecutor

import golden
import numpy as np
import pytest
import voxlace
from numpy.testing import assert_allclose, assert_array_equal
from voxlace import errors


@pytest.mark.parametrize("name", ["kitti", "capped", "pillars"])
def test_hard_voxels_are_mmcvs(shared, name):
    case, given = golden.load(shared, f"ops/mmcv_hard_voxelize_{name}")
    grid = given.pop("voxel_size"), given.pop("coors_range")
    voxels = voxlace.voxelize(case["points"], *grid, **given)
    assert_array_equal(voxels.points, case["voxels"])
    assert_array_equal(voxels.coords, case["coors"])
    assert_array_equal(voxels.point_counts, case["num_points_per_voxel"])
    means = case["voxels"].sum(1) / voxels.point_counts[:, None]
    assert_allclose(voxels.features, means, rtol=1e-5)


def test_dynamic_voxels_are_mmcvs(shared):
    case, given = golden.load(shared, "ops/mmcv_dynamic_voxelize")
    cells = voxlace.voxelize_dynamic(case["points"], given["voxel_size"], given["coors_range"])
    assert_array_equal(cells, case["coors"])


@pytest.mark.parametrize("sizes", [[0.5], [0.5, 0.25], [1, 0.5, 2], [1, 1, 1, 2]])
def test_quantization_agrees_with_numpy(sizes):
    points = np.random.default_rng(len(sizes)).uniform(-3, 3, (500, 5)).astype(np.float32)
    cells = np.floor(points[:, : len(sizes)] / sizes)
    voxels = voxlace.voxelize(points, sizes, reduce="max")
    assert_array_equal(voxels.first_point, np.sort(np.unique(cells, axis=0, return_index=True)[1]))
    assert_array_equal(voxels.coords[voxels.point_to_voxel], cells)
    highest = np.full_like(voxels.features, -np.inf)
    np.maximum.at(highest, voxels.point_to_voxel, points)
    assert_array_equal(voxels.features, highest)


def test_hard_cases_of_voxelization():
    labelled = voxlace.voxelize(
        [[1], [1], [2], [2]], [1], labels=[11, 11, 20, 21], ignore_label=255
    )
    assert labelled.labels.tolist() == [11, 255]
    odd = voxlace.voxelize([[np.nan], [np.inf], [1e30], [1]], 1, [0, 4])
    assert (odd.dropped, odd.point_to_voxel.tolist()) == (3, [-1, -1, -1, 0])
    far = voxlace.voxelize([[6210000.1], [6210000.2]], [0.05], origin=[6210000])
    assert len(far.coords) == 2
    assert voxlace.grid_shape(0.16, [-10, 40]) == (313,)
    assert voxlace.voxelize(np.zeros((0, 4)), 1).features.shape == (0, 4)
    with pytest.raises(errors.RangeError):
        voxlace.voxelize([[4608177800.0]], [0.1])
    with pytest.raises(ValueError, match=r"range has the shape \[4\]; it must be \[6\]"):
        voxlace.voxelize([[0, 0, 0]], [1, 1, 1], [0, 0, 4, 4])
    with pytest.raises(ValueError, match="mean, sum, max, first"):
        voxlace.voxelize([[0, 0, 0]], 1, reduce="average")
    with pytest.raises(ValueError, match="labels"):
        voxlace.voxelize([[0, 0, 0]], 1, labels=[1, 2])


def test_inserting_is_minkowskis(shared):
    case, _ = golden.load(shared, "ops/me_insert_and_map")
    manager = voxlace.CoordinateManager()
    key, unique, inverse = manager.insert_and_map(case["in_coords"])
    assert key == ((1, 1, 1), "")
    assert_array_equal(manager.coords(key), case["out_coords"])
    assert_array_equal(unique, case["unique_map"])
    assert_array_equal(inverse, case["inverse_map"])
    assert_array_equal(manager.find(key, case["in_coords"]), inverse)


@pytest.mark.parametrize("name", ["k3", "k3_s2_at_stride2", "mixed", "d1", "d6", "cross", "k3_d2"])
def test_kernel_maps_are_minkowskis(shared, name):
    case, given = golden.load(shared, f"ops/me_kernel_map_{name}")
    manager = voxlace.CoordinateManager()
    key = manager.insert_and_map(case["in_coords"], given["tensor_stride"]).key
    shape = given["kernel_size"], given["stride"], given["dilation"]
    region = voxlace.Region(*shape, cross=given["region"] == "cross")
    out = manager.region_output(key, region)
    assert out == manager.stride(key, given["stride"])
    starts, in_rows, out_rows = manager.kernel_map(key, out, region)
    ranks = np.argsort(manager.find(out, case["out_coords"]))
    pairs = np.c_[np.repeat(np.arange(len(starts) - 1), np.diff(starts)), in_rows, ranks[out_rows]]
    assert_array_equal(pairs[golden.order(pairs)], case["pairs"])


def test_derived_maps():
    manager = voxlace.CoordinateManager()
    key = manager.insert_and_map([[1, 3], [0, 2], [1, 0], [0, 1]], id="a", spatial_shape=4).key
    assert manager.describe(key) == (4, 2, (4,), None)
    assert manager.batch_rows(key, 1).tolist() == [0, 2]
    pruned = manager.prune(key, [True, False, False, True])
    best = manager.top_k(key, [0, 9, 5, 1], 1)
    assert manager.coords(pruned).tolist() == [[0, 1], [1, 3]]
    assert manager.coords(best).tolist() == [[0, 2], [1, 0]]
    assert manager.coords(manager.union([pruned, best])).tolist() == [
        [0, 1],
        [0, 2],
        [1, 0],
        [1, 3],
    ]
    down = manager.region_output(key, voxlace.Region(2, 2, rule="spconv"))
    assert manager.describe(down) == (4, 2, (2,), key)
    pairs = manager.kernel_map(key, key, voxlace.Region(offsets=[[3], [-1]]))
    assert [part.tolist() for part in pairs] == [[0, 1, 2], [0, 3], [2, 1]]

    with pytest.raises(ValueError, match="keep"):
        manager.prune(key, [True])
    with pytest.raises(ValueError, match="queries"):
        manager.find(key, [[0, 0, 0]])
    with pytest.raises(ValueError, match="int32"):
        manager.stride(key, 2**32 + 2)
    manager.reset()
    with pytest.raises(errors.NotFoundError):
        manager.coords(key)


def test_threads_take_turns_at_a_manager():
    manager = voxlace.CoordinateManager()

    def work(seed):
        coords = np.random.default_rng(seed).integers(0, 30, (3000, 4))
        key, _, inverse = manager.insert_and_map(coords)
        return np.array_equal(manager.coords(key)[inverse], coords)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(32)))


def test_iou_is_exact(shared):
    case, _ = golden.load(shared, "ops/exact_iou")
    boxes = case["boxes"]
    assert_allclose(voxlace.box_iou(boxes[:9], boxes), case["iou_bev"][:9], atol=1e-5)
    assert_allclose(voxlace.box_iou(boxes, boxes, kind="volume"), case["iou_3d"], atol=1e-5)
    shared_area = voxlace.box_iou(boxes, boxes[::-1], aligned=True, intersection=True)
    assert_allclose(shared_area, case["overlap_bev"][:, ::-1].diagonal(), atol=1e-4)


def test_nms_is_exact(shared):
    kinds = {"footprint": "keep_bev", "volume": "keep_3d", "ignoring_yaw": "keep_ignoring_yaw"}
    for threshold, (kind, answer) in itertools.product([0.01, 0.5], kinds.items()):
        case, _ = golden.load(shared, f"ops/exact_nms3d_{threshold}")
        kept = voxlace.nms(case["boxes"], case["scores"], threshold, kind=kind)
        assert_array_equal(kept.indices, case[answer])
        assert_array_equal(kept.scores, case["scores"][kept.indices])


def test_hard_cases_of_boxes():
    def nms(**options):
        return voxlace.nms([[0, 0, 2, 1], [0, 0, 1, 1]], [0.9, 0.8], 0.5, kind="2d", **options)

    assert nms().indices.tolist() == [0, 1]
    assert nms(max_kept=1).indices.tolist() == nms(score_threshold=0.85).indices.tolist() == [0]
    assert_allclose(nms(method="soft_linear").scores, [0.9, 0.4])
    assert_allclose(nms(method="soft_gaussian").scores, [0.9, 0.485225], atol=1e-6)
    assert [group.tolist() for group in nms(method="match", groups=True).groups] == [[0, 1]]
    assert nms(method="match", labels=[0, 1]).indices.tolist() == [0, 1]
    assert voxlace.nms(np.zeros((0, 7)), [], 0.5, groups=True).groups == []
    inside = voxlace.points_in_boxes([[0, 1.5, 0], [1.5, 0, 0]], [[0, 0, 0, 4, 1, 1, np.pi / 2]])
    assert inside.tolist() == [0, -1]
    with pytest.raises(ValueError, match="scores"):
        voxlace.nms(np.zeros((2, 7)), [1], 0.5)
    with pytest.raises(ValueError, match="7"):
        voxlace.box_iou(np.zeros((2, 4)), np.zeros((2, 4)))

import golden
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from voxlace import mmcv_ops as ops


def load(shared, name):
    return golden.load(shared, f"ops/{name}", "pt")


def test_voxelization_has_a_limit_for_each_mode():
    layer = ops.Voxelization([1, 1, 1], [0, 0, 0, 4, 3, 2], 2, (1, 2))
    points = torch.tensor([[0.1, 0, 0], [1.1, 0, 0], [0.2, 0, 0], [2.1, 0, 0]], dtype=torch.float64)
    voxels, coords, counts = layer(points)
    torch.testing.assert_close(voxels, points[None, [0, 2]])
    assert (coords.tolist(), counts.tolist()) == ([[0, 0, 0]], [2])
    assert layer.eval()(points)[1].tolist() == [[0, 0, 0], [0, 0, 1]]
    assert layer(points[:0])[0].shape == (0, 2, 3)
    assert (layer.grid_size.tolist(), layer.pcd_shape) == ([4, 3, 2], [1, 3, 4])
    with pytest.raises(ValueError, match="2 fields"):
        layer(points[:, :2])


def test_data_loader_workers_voxelize_after_a_fork():
    clouds = list(torch.rand(4, 30000, 4, generator=torch.Generator().manual_seed(0)))
    layer = ops.Voxelization([0.05] * 3, [0, 0, 0, 1, 1, 1], 3)
    expected = [layer(cloud) for cloud in clouds]
    options = {"num_workers": 2, "multiprocessing_context": "fork", "timeout": 60}
    loader = torch.utils.data.DataLoader(clouds, None, collate_fn=layer, **options)
    torch.testing.assert_close(list(loader), expected, rtol=0, atol=0)


@pytest.mark.parametrize("columns", [3, 4])
@pytest.mark.parametrize(("ours", "theirs"), [("max", "amax"), ("mean", "mean"), ("sum", "sum")])
def test_scattering_and_its_gradient_agree_with_pytorch(columns, ours, theirs):
    torch.manual_seed(columns)
    feats = torch.randn(400, 5, requires_grad=True)
    coors = torch.randint(-1, 4, (400, columns), dtype=torch.int32)
    if ours == "sum":
        reduced, cells = ops.dynamic_scatter(feats, coors, ours)
    else:
        reduced, cells = ops.DynamicScatter([1] * 3, [0, 0, 0, 4, 4, 4], ours == "mean")(
            feats, coors
        )
    inside = coors.amin(1) >= 0
    distinct, index = coors[inside].unique(dim=0, return_inverse=True)
    expected = torch.zeros(len(distinct), 5).scatter_reduce(
        0, index[:, None].expand(-1, 5), feats[inside], theirs, include_self=False
    )
    torch.testing.assert_close((reduced, cells), (expected, distinct))
    seed = torch.randn_like(expected)
    torch.testing.assert_close(*(torch.autograd.grad(y, feats, seed) for y in (reduced, expected)))


def test_scattering_nothing():
    for rows in (0, 3):
        reduced, cells = ops.dynamic_scatter(torch.ones(rows, 2), torch.full((rows, 3), -1))
        assert (reduced.shape, cells.shape) == ((0, 2), (0, 3))


@pytest.mark.parametrize("convert", [torch.Tensor.numpy, torch.Tensor.double])
def test_suppression_gives_the_golden_answers(shared, convert):
    def check(result, given, dets, keep):
        assert type(result[0]) is type(given) and result[0].dtype == given.dtype
        assert_allclose(result[0], dets, rtol=1e-5)
        assert_array_equal(result[1], keep)

    for name in (
        "nms_offset0",
        "nms_offset1",
        *(f"soft_nms_{m}" for m in ("naive", "linear", "gaussian")),
    ):
        case, options = load(shared, f"mmcv_{name}")
        boxes, scores = convert(case["boxes"]), convert(case["scores"])
        dets = torch.cat([case["boxes"], case["scores"][:, None]], 1)[case["keep"]]
        suppress = ops.soft_nms if "soft" in name else ops.nms
        check(suppress(boxes, scores, **options), boxes, case.get("dets", dets), case["keep"])

    case, options = load(shared, "mmcv_nms_match")
    dets = convert(torch.cat([case["boxes"], case["scores"][:, None]], 1))
    groups = ops.nms_match(dets, **options)
    assert_array_equal([len(group) for group in groups], case["group_sizes"])
    assert_array_equal([int(index) for group in groups for index in group], case["members"])


def test_rotated_boxes_give_the_exact_answers(shared):
    case, _ = load(shared, "exact_iou")
    boxes = case["boxes"]
    assert_allclose(ops.boxes_overlap_bev(boxes[:9], boxes), case["overlap_bev"][:9], atol=1e-4)
    assert_allclose(ops.boxes_iou3d(boxes, boxes[:9]), case["iou_3d"][:, :9], atol=1e-5)
    case, _ = load(shared, "exact_nms3d_0.5")
    assert_array_equal(ops.nms3d(case["boxes"], case["scores"], 0.5), case["keep_bev"])
    keep = ops.nms3d_normal(case["boxes"], case["scores"], 0.5)
    assert_array_equal(keep, case["keep_ignoring_yaw"])
    assert keep.dtype == torch.int64


def test_limits_empty_lists_and_mistakes():
    boxes = torch.tensor([[0.0, 0, 1, 1], [2, 2, 3, 3], [4, 4, 5, 5]], requires_grad=True)
    scores = torch.tensor([0.054, 0.154, 0.034])
    assert ops.nms(boxes, scores, 0.5, score_threshold=0.1)[1].tolist() == [1]
    dets, keep = ops.nms(boxes, scores, 0.5, max_num=2)
    assert keep.tolist() == [1, 0] and dets.requires_grad
    for suppress in (ops.nms, ops.soft_nms):
        assert suppress(boxes[:0], scores[:0], 0.5)[0].shape == (0, 5)
    assert ops.nms_match(torch.zeros(0, 5), 0.5) == []
    assert ops.boxes_iou3d(torch.zeros(0, 7), torch.ones(2, 7)).shape == (0, 2)
    with pytest.raises(ValueError, match="3 boxes have scores"):
        ops.nms(boxes, scores[:2], 0.5)
    with pytest.raises(ValueError, match=r"\[N, 7\]"):
        ops.nms3d(boxes, scores, 0.5)
    with pytest.raises(NotImplementedError, match="meta"):
        ops.nms(boxes.to("meta"), scores.to("meta"), 0.5)

"""Overlap and suppression of boxes."""

from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from voxlace import _abi
from voxlace._abi import BoxKind, NmsMethod, lib
from voxlace._arguments import int32
from voxlace._torch import as_tensor
from voxlace._torch.tensors import matrix
from voxlace.errors import ArgumentError
from voxlace.mmcv_ops._calls import check_one_device, context_for, dense_rows

Array = TypeVar("Array", torch.Tensor, NDArray[Any])

_SOFT_METHODS = {
    "naive": NmsMethod.SOFT_NAIVE,
    "linear": NmsMethod.SOFT_LINEAR,
    "gaussian": NmsMethod.SOFT_GAUSSIAN,
}


class _Kept(NamedTuple):
    indices: torch.Tensor
    scores: torch.Tensor
    groups: tuple[torch.Tensor, ...]


def _like(given: Array, result: torch.Tensor) -> Array:
    if isinstance(given, np.ndarray):
        return result.detach().numpy()
    return result


def _suppress(boxes: torch.Tensor, scores: torch.Tensor, options: _abi.NmsOptions) -> _Kept:
    rows = dense_rows(boxes, "boxes", 4 if options.kind == BoxKind.BOX_2D else 7)
    count = len(rows)
    if scores.numel() != count:
        raise ArgumentError(f"{count} boxes have scores of the shape {list(scores.shape)}")
    check_one_device(rows, scores)
    ranks = scores.detach().float().contiguous()
    indices, sizes, members = rows.new_empty(3, count, dtype=torch.int32)
    kept_scores = rows.new_empty(count)
    kept = _abi.KeptBoxes(count, indices.data_ptr(), kept_scores.data_ptr())
    if options.method == NmsMethod.MATCH:
        kept.group_sizes, kept.members = sizes.data_ptr(), members.data_ptr()
    lib.vlx_nms(context_for(rows.device), options, matrix(rows), ranks.data_ptr(), None, kept)
    groups: tuple[torch.Tensor, ...] = ()
    if kept.members:
        counts = sizes[: kept.count].tolist()
        groups = torch.split(members[: sum(counts)].long(), counts)
    return _Kept(indices[: kept.count].long(), kept_scores[: kept.count], groups)


def nms(
    boxes: Array,
    scores: Array,
    iou_threshold: float,
    offset: int = 0,
    score_threshold: float = 0,
    max_num: int = -1,
) -> tuple[Array, Array]:
    """For boxes (x1, y1, x2, y2). Gives the kept ones with their scores [K, 5], and indices."""
    options = lib.vlx_nms_defaults(BoxKind.BOX_2D, iou_threshold)
    options.offset = int32(offset, "offset")
    options.score_threshold = score_threshold
    options.max_kept = max(int32(max_num, "max_num"), 0)
    rows, ranks = as_tensor(boxes), as_tensor(scores)
    keep = _suppress(rows, ranks, options).indices
    return _like(boxes, torch.cat([rows[keep], ranks.reshape(-1, 1)[keep]], 1)), _like(boxes, keep)


def soft_nms(
    boxes: Array,
    scores: Array,
    iou_threshold: float = 0.3,
    sigma: float = 0.5,
    min_score: float = 0.001,
    method: str = "linear",
    offset: int = 0,
) -> tuple[Array, Array]:
    """As `nms`, but decays scores by the method "naive", "linear" or "gaussian"."""
    if method not in _SOFT_METHODS:
        raise ArgumentError(f"method is {method!r}; it must be one of {', '.join(_SOFT_METHODS)}")
    options = lib.vlx_nms_defaults(BoxKind.BOX_2D, iou_threshold)
    options.method, options.offset = _SOFT_METHODS[method], int32(offset, "offset")
    options.sigma, options.min_score = sigma, min_score
    rows = as_tensor(boxes).detach()
    keep, decayed, _ = _suppress(rows, as_tensor(scores), options)
    return _like(boxes, torch.cat([rows[keep], decayed[:, None]], 1)), _like(boxes, keep)


def nms_match(dets: Array, iou_threshold: float) -> list[Array]:
    """Groups the rows (x1, y1, x2, y2, score): each kept box, then those that it suppressed."""
    if len(dets) == 0:
        return []
    rows = dense_rows(as_tensor(dets), "dets", 5)
    options = lib.vlx_nms_defaults(BoxKind.BOX_2D, iou_threshold)
    options.method = NmsMethod.MATCH
    return [_like(dets, group) for group in _suppress(rows[:, :4], rows[:, 4], options).groups]


def nms3d(boxes: torch.Tensor, scores: torch.Tensor, iou_threshold: float) -> torch.Tensor:
    """The indices of the boxes (x, y, z, dx, dy, dz, yaw) that are kept, by their footprints."""
    return _suppress(boxes, scores, lib.vlx_nms_defaults(BoxKind.FOOTPRINT, iou_threshold)).indices


def nms3d_normal(boxes: torch.Tensor, scores: torch.Tensor, iou_threshold: float) -> torch.Tensor:
    """As `nms3d`, as if each yaw were 0."""
    options = lib.vlx_nms_defaults(BoxKind.IGNORING_YAW, iou_threshold)
    return _suppress(boxes, scores, options).indices


def _compare(a: torch.Tensor, b: torch.Tensor, options: _abi.IouOptions) -> torch.Tensor:
    check_one_device(a, b)
    left, right = dense_rows(a, "boxes_a", 7), dense_rows(b, "boxes_b", 7)
    out = left.new_empty(len(left), len(right))
    context = context_for(out.device)
    lib.vlx_box_iou(context, options, matrix(left), matrix(right), None, out.data_ptr())
    return out.to(a.dtype) if a.is_floating_point() else out


def boxes_overlap_bev(boxes_a: torch.Tensor, boxes_b: torch.Tensor) -> torch.Tensor:
    """The area [M, N] that each two footprints share."""
    return _compare(boxes_a, boxes_b, _abi.IouOptions(BoxKind.FOOTPRINT, intersection=True))


def boxes_iou3d(boxes_a: torch.Tensor, boxes_b: torch.Tensor) -> torch.Tensor:
    """The IoU [M, N] of each two volumes."""
    return _compare(boxes_a, boxes_b, _abi.IouOptions(BoxKind.VOLUME))

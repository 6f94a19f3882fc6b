"""Overlap and suppression of boxes. voxlace/boxes.h has the rules.

A `kind` says what a row holds and how two are compared. "footprint", "volume" and "ignoring_yaw"
read (x, y, z, dx, dy, dz, yaw), "2d" reads (x1, y1, x2, y2), and "center" reads (x, y).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from voxlace import _abi, _context
from voxlace._abi import lib
from voxlace._arguments import Floats, Ints, address, choice, floats, int32, ints, matrix


class Kept(NamedTuple):
    """In descending score; the lower index wins a tie."""

    indices: Ints
    scores: Floats  # As soft-NMS left them.
    groups: list[Ints] | None  # On request: each kept box, and then those that it suppressed.


def box_iou(
    a: ArrayLike,
    b: ArrayLike,
    *,
    kind: str = "footprint",
    aligned: bool = False,
    intersection: bool = False,
    offset: int = 0,
) -> Floats:
    """The IoU [len(a), len(b)] of every pair or, if `aligned`, of each row with its counterpart.

    With `intersection`, gives the shared area or volume. `offset` is added to 2D boxes' sizes.
    """
    left, right = floats(a, "a", None, None), floats(b, "b", None, None)
    options = _abi.IouOptions(
        choice(_abi.BoxKind, kind, "kind"), aligned, intersection, int32(offset, "offset")
    )
    out = np.empty(len(left) if aligned else (len(left), len(right)), np.float32)
    context = _context.of_this_thread()
    lib.vlx_box_iou(context, options, matrix(left), matrix(right), None, address(out))
    return out


def points_in_boxes(points: ArrayLike, boxes: ArrayLike) -> Ints:
    """For each row (x, y, z), the lowest index of a 3D box that holds it, or -1."""
    rows, regions = floats(points, "points", None, None), floats(boxes, "boxes", None, None)
    first = np.empty(len(rows), np.int32)
    context = _context.of_this_thread()
    lib.vlx_points_in_boxes(context, matrix(rows), matrix(regions), None, address(first), None)
    return first


def nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    threshold: float,
    *,
    kind: str = "footprint",
    method: str = "hard",
    labels: ArrayLike | None = None,
    score_threshold: float = 0,
    max_candidates: int = 0,
    max_kept: int = 0,
    offset: int = 0,
    sigma: float = 0.5,
    min_score: float = 0.001,
    groups: bool = False,
) -> Kept:
    """Keeps the best box, applies `method` to the rest, and repeats.

    Args:
        threshold: an IoU or, for the kind "center", a distance.
        method: "hard", "match", "soft_naive", "soft_linear" or "soft_gaussian".
        labels: boxes with different labels leave each other alone.
        score_threshold, max_candidates, max_kept: limits, where positive.
        sigma, min_score: for soft-NMS.
        groups: also tell which boxes each kept one suppressed. Not for soft-NMS.
    """
    rows = floats(boxes, "boxes", None, None)
    count = len(rows)
    ranks = floats(scores, "scores", count)
    classes = None if labels is None else ints(labels, "labels", count)
    options = _abi.NmsOptions(
        kind=choice(_abi.BoxKind, kind, "kind"),
        method=choice(_abi.NmsMethod, method, "method"),
        threshold=threshold,
        score_threshold=score_threshold,
        max_candidates=int32(max_candidates, "max_candidates"),
        max_kept=int32(max_kept, "max_kept"),
        labels=address(classes),
        offset=int32(offset, "offset"),
        sigma=sigma,
        min_score=min_score,
    )
    indices, sizes, members = np.empty((3, count), np.int32)
    kept_scores = np.empty(count, np.float32)
    kept = _abi.KeptBoxes(count, address(indices), address(kept_scores))
    if groups:
        kept.group_sizes, kept.members = address(sizes), address(members)
    lib.vlx_nms(_context.of_this_thread(), options, matrix(rows), address(ranks), None, kept)
    grouped = np.split(members, np.cumsum(sizes[: kept.count]))[:-1] if groups else None
    return Kept(indices[: kept.count], kept_scores[: kept.count], grouped)

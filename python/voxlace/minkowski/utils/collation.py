"""Joins samples into a batch."""

import itertools
import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from voxlace import _torch as core

Device = torch.device | str | None


def batched_coordinates(
    coords: Sequence[Any], dtype: torch.dtype = torch.int32, device: Device = None
) -> torch.Tensor:
    """Stacks arrays [rows, D] behind their batch index. For int32, they are rounded down."""
    if dtype not in (torch.int32, torch.float32):
        raise ValueError(f"dtype must be torch.int32 or torch.float32, and is {dtype}")
    if not isinstance(coords, Sequence) or not coords:
        raise TypeError("give a list with the coordinates of one or more samples")
    parts = []
    for batch, sample in enumerate(coords):
        rows = core.as_tensor(sample).to(device or "cpu")
        core.check_matrix(rows, f"coordinates of sample {batch}")
        rows = core.to_int32(rows) if dtype == torch.int32 else rows.float()
        parts.append(torch.nn.functional.pad(rows, (1, 0), value=batch))
    return torch.cat(parts)


def sparse_collate(
    coords: Sequence[Any],
    feats: Sequence[Any],
    labels: Sequence[Any] | None = None,
    dtype: torch.dtype = torch.int32,
    device: Device = None,
) -> tuple[Any, ...]:
    """Returns the coordinates, the features and, if given, the labels. Labels that are not arrays
    stay a list."""
    counts = [len(each) for each in coords], [len(each) for each in feats]
    if counts[0] != counts[1]:
        raise ValueError(f"the samples have {counts[0]} coordinates but {counts[1]} features")
    if device is None and coords and isinstance(coords[0], torch.Tensor):
        device = coords[0].device
    batch = batched_coordinates(coords, dtype, device), _join(feats)
    if labels is None:
        return batch
    arrays = isinstance(labels[0], np.ndarray | torch.Tensor)
    return *batch, _join(labels) if arrays else list(labels)


def _join(arrays: Sequence[Any]) -> torch.Tensor:
    return torch.cat([core.as_tensor(each) for each in arrays])


def batch_sparse_collate(
    data: Sequence[Sequence[Any]], dtype: torch.dtype = torch.int32, device: Device = None
) -> tuple[Any, ...]:
    """A DataLoader's `collate_fn` for samples (coordinates, features[, labels])."""
    coords, feats, *labels = zip(*data, strict=True)
    return sparse_collate(coords, feats, labels[0] if labels else None, dtype, device)


class SparseCollation:
    """batch_sparse_collate() that drops the samples past a positive `limit_numpoints`."""

    def __init__(
        self, limit_numpoints: int = -1, dtype: torch.dtype = torch.int32, device: Device = None
    ) -> None:
        self.limit_numpoints = limit_numpoints
        self.dtype = dtype
        self.device = device

    def __call__(self, list_data: Sequence[Sequence[Any]]) -> tuple[Any, ...]:
        limit = self.limit_numpoints
        totals = itertools.accumulate(len(sample[0]) for sample in list_data)
        kept = sum(limit <= 0 or total <= limit for total in totals)
        if list_data and not kept:
            raise ValueError(f"the first sample alone has more than limit_numpoints={limit} points")
        if kept < len(list_data):
            message = "only %d of %d samples fit in limit_numpoints=%d"
            logging.getLogger(__name__).warning(message, kept, len(list_data), limit)
        return batch_sparse_collate(list_data[:kept], self.dtype, self.device)

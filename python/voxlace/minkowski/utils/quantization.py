"""Points to distinct cells."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import torch

from voxlace import _torch as core

from ..MinkowskiCommon import StrideType
from ..MinkowskiCoordinateManager import CoordinateManager


def fnv_hash_vec(arr: npt.NDArray[Any]) -> npt.NDArray[np.uint64]:
    """The 64-bit FNV-1 hash of each row, a column at a time."""
    hashes = np.full(len(arr), 0xCBF29CE484222325, np.uint64)
    for column in arr.astype(np.int64).view(np.uint64).T:
        hashes = hashes * np.uint64(0x100000001B3) ^ column
    return hashes


def ravel_hash_vec(arr: npt.NDArray[Any]) -> npt.NDArray[np.uint64]:
    """Each row's index in the row-major box around all rows."""
    hashes = np.zeros(len(arr), np.uint64)
    for column in (arr - arr.min(0)).astype(np.uint64).T:
        hashes = hashes * (column.max() + np.uint64(1)) + column
    return hashes


def unique_coordinate_map(
    coordinates: torch.Tensor, tensor_stride: StrideType = 1
) -> tuple[torch.Tensor, torch.Tensor]:
    """The unique and inverse maps of rows (batch, x1 ... xD)."""
    core.check_matrix(coordinates, "coordinates")
    return CoordinateManager(coordinates.shape[1] - 1).insert_and_map(coordinates, tensor_stride)[1]


def _like(model: core.Array, tensor: torch.Tensor) -> core.Array:
    return tensor.cpu().numpy() if isinstance(model, np.ndarray) else tensor.to(model.device)


def sparse_quantize(
    coordinates: core.Array,
    features: core.Array | None = None,
    labels: core.Array | None = None,
    ignore_label: int = -100,
    return_index: bool = False,
    return_inverse: bool = False,
    return_maps_only: bool = False,
    quantization_size: float | Sequence[float] | core.Array | None = None,
    device: torch.device | str = "cpu",
) -> core.Array | tuple[core.Array, ...]:
    """Keeps the first point in each cell floor(coordinates / quantization_size).

    Returns the cells and, of these, what was given or asked for: their features, their labels
    (`ignore_label` where a cell's points disagree), their points' indices, and each point's cell.
    Cells and indices are tensors, unless `coordinates` is a NumPy array and there are labels.
    """
    for name, array in (("features", features), ("labels", labels)):
        if array is not None and len(array) != len(coordinates):
            raise ValueError(f"there are {len(coordinates)} coordinates but {len(array)} {name}")
    scaled: Any = coordinates
    if quantization_size is not None:
        size: Any = quantization_size
        if not np.isscalar(size):
            size = np.asarray(size) if isinstance(scaled, np.ndarray) else torch.as_tensor(size)
            size = size.to(scaled.device, torch.float32) if torch.is_tensor(size) else size
        if not np.isscalar(size) or size != 1:
            scaled = scaled / size
    cells = core.to_int32(core.as_tensor(scaled).to(device))
    core.check_matrix(cells, "coordinates")
    unique, inverse = unique_coordinate_map(torch.nn.functional.pad(cells, (1, 0)))
    if return_maps_only and labels is None:
        return (unique, inverse) if return_inverse else unique

    def as_result(tensor: torch.Tensor) -> core.Array:
        return tensor if labels is None else _like(coordinates, tensor)

    results = [as_result(cells[unique])]
    if features is not None:
        results.append(features[unique.cpu().numpy()])
    if labels is not None:
        given = core.as_tensor(labels).to(device)
        narrowest = torch.int32 if isinstance(coordinates, np.ndarray) else torch.int64
        merged = given[unique].to(torch.promote_types(given.dtype, narrowest))
        merged[inverse[merged[inverse] != given]] = ignore_label
        results.append(as_result(merged))
    if return_index:
        results.append(as_result(unique))
    if return_inverse:
        results.append(as_result(inverse))
    return results[0] if len(results) == 1 else tuple(results)

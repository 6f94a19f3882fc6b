"""Arguments that give one integer per axis, and the base class of the layers."""

from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
import numpy.typing as npt
import torch

StrideType: TypeAlias = int | Sequence[int] | npt.NDArray[Any] | torch.Tensor


def _whole(value: SupportsIndex | float) -> int:
    if int(value) != value:
        raise ValueError(f"{value} is not a whole number")
    return int(value)


def convert_to_int_list(arg: StrideType, dimension: int) -> list[int]:
    values = arg.tolist() if isinstance(arg, np.ndarray | torch.Tensor) else arg
    if not isinstance(values, Sequence):
        return [_whole(values)] * dimension
    if len(values) != dimension:
        raise ValueError(f"{list(values)} does not have one value for each of {dimension} axes")
    return [_whole(value) for value in values]


def convert_to_int_tensor(arg: StrideType, dimension: int) -> torch.Tensor:
    return torch.tensor(convert_to_int_list(arg, dimension), dtype=torch.int32)


class MinkowskiModuleBase(torch.nn.Module):
    pass

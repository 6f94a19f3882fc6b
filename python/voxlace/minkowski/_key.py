"""The name of a coordinate map."""

from collections.abc import Sequence
from typing import Any

from voxlace import _torch as core


class CoordinateMapKey:
    """`CoordinateMapKey(tensor_stride, string_id)`, or `CoordinateMapKey(1 + D)` for one that an
    operation will set."""

    def __init__(self, tensor_stride: int | Sequence[int], string_id: str = "") -> None:
        self._name: core.Name | None = None
        if isinstance(tensor_stride, int):
            self._size = tensor_stride
        else:
            self._size = 1 + len(tensor_stride)
            self.set_key(tensor_stride, string_id)

    def set_key(self, tensor_stride: Sequence[Any], string_id: str | None = None) -> None:
        """Takes a tensor stride and an id, or the two as a pair."""
        if string_id is None:
            tensor_stride, string_id = tensor_stride
        if 1 + len(tensor_stride) != self._size:
            raise ValueError(f"the tensor stride {tensor_stride} is not {self._size - 1}D")
        self._name = (tuple(map(int, tensor_stride)), str(string_id))

    @property
    def name(self) -> core.Name:
        if self._name is None:
            raise ValueError("the coordinate map key is not set")
        return self._name

    def is_key_set(self) -> bool:
        return self._name is not None

    def get_coordinate_size(self) -> int:
        return self._size

    def get_tensor_stride(self) -> list[int]:
        return list(self.name[0])

    def get_key(self) -> tuple[list[int], str]:
        return self.get_tensor_stride(), self.name[1]

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, CoordinateMapKey) and self.is_key_set() and self._name == other._name
        )

    def __hash__(self) -> int:
        return hash(self._name)

    def __repr__(self) -> str:
        stride, string_id = self._name or ((), "")
        return f"coordinate map key:{list(stride)}" + (f":{string_id}" if string_id else "")

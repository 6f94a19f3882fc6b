"""A tensor's indices and their coordinate map, each made from the other when it is first needed.

Models edit `indices` freely, also in place, so a map is used only while they are as it saw them.
"""

from collections.abc import Sequence

import torch

from voxlace import _torch as core
from voxlace.errors import ArgumentError


class Cells:
    """Shared by the tensors that have the same indices."""

    def __init__(self, indices: torch.Tensor | None = None, made: core.Map | None = None) -> None:
        self._indices = indices
        self._map = made
        self._seen: int | torch.Tensor | None = None

    def __reduce__(self) -> tuple[type["Cells"], tuple[torch.Tensor]]:
        return Cells, (self.indices(),)

    def indices(self) -> torch.Tensor:
        if self._indices is None:
            assert self._map
            self._indices = self._map.coords()
            self._note(self._indices)
        return self._indices

    def ready_map(self, spatial_shape: Sequence[int]) -> core.Map | None:
        """The map, if there is one and it is up to date."""
        made = self._map
        if made is None or made.spatial_shape != tuple(spatial_shape):
            return None
        return made if self._indices is None or self._is_as_seen(self._indices) else None

    def map(self, spatial_shape: Sequence[int]) -> core.Map:
        if made := self.ready_map(spatial_shape):
            return made
        indices = self.indices()
        shape = [int(extent) for extent in spatial_shape]
        made = core.insert(core.Manager(indices.device), indices, spatial_shape=shape).map
        if repeats := core.row_count(indices) - made.rows:
            raise ArgumentError(
                f"{repeats} rows of the indices repeat earlier ones. Merge them, or keep the first "
                "of each with spconv.pytorch.spatial.RemoveDuplicate"
            )
        self._note(indices)
        self._map = made
        return made

    # The exporter is not shown these two, since no result depends on them.

    def _note(self, indices: torch.Tensor) -> None:
        with torch._C.DisableTorchFunction():
            # PyTorch does not count the writes to a tensor that was made in inference mode.
            self._seen = indices.clone() if indices.is_inference() else indices._version

    def _is_as_seen(self, indices: torch.Tensor) -> bool:
        with torch._C.DisableTorchFunction():
            if isinstance(self._seen, torch.Tensor):
                return torch.equal(self._seen, indices)
            return self._seen == indices._version

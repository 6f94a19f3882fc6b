"""The owner of coordinate maps and tensor fields."""

import itertools
from collections.abc import Sequence
from typing import Any, Self

import torch

from voxlace import _torch as core

from ._enums import CoordinateMapType, GPUMemoryAllocatorType, MinkowskiAlgorithm, RegionType
from ._key import CoordinateMapKey
from .MinkowskiCommon import StrideType, convert_to_int_list
from .MinkowskiKernelGenerator import KernelGenerator

Pair = tuple[torch.Tensor, torch.Tensor]


def set_gpu_allocator(backend: GPUMemoryAllocatorType) -> None:
    """Has no effect: a GPU's memory always comes from PyTorch."""


def set_coordinate_map_type(coordinate_map_type: CoordinateMapType) -> None:
    """Has no effect: maps are on the device of their coordinates."""


set_memory_manager_backend = set_gpu_allocator


class CoordsManager:
    def __init__(self, *args: object, **kwargs: object) -> None:
        raise NotImplementedError("CoordsManager is MinkowskiEngine 0.4's: use CoordinateManager")


def key_of(site: core.Map) -> CoordinateMapKey:
    return CoordinateMapKey(*site.name)


def _links(rows: torch.Tensor) -> Pair:
    """The indices of the queries that found a row, and those rows."""
    found = torch.nonzero(rows >= 0)[:, 0]
    return found, rows[found].long()


class CoordinateManager:
    """Lives on the device of the first coordinates that it is given."""

    def __init__(
        self,
        D: int = 0,
        num_threads: int = -1,
        coordinate_map_type: CoordinateMapType | None = None,
        allocator_type: GPUMemoryAllocatorType | None = None,
        minkowski_algorithm: MinkowskiAlgorithm | None = None,
    ) -> None:
        if D < 1:
            raise ValueError(f"D must be a positive integer, and is {D}")
        self.D = D
        self.minkowski_algorithm = minkowski_algorithm or MinkowskiAlgorithm.DEFAULT
        self._core: core.Manager | None = None
        self._fields: dict[core.Name, core.Points] = {}

    def _core_for(self, coordinates: torch.Tensor) -> core.Manager:
        if coordinates.ndim != 2 or coordinates.shape[1] != 1 + self.D:
            shape = list(coordinates.shape)
            raise ValueError(f"the coordinates have the shape {shape}, not [rows, 1 + {self.D}]")
        if self._core is None:
            self._core = core.Manager(coordinates.device)
        return self._core

    def _maps(self) -> list[core.Map]:
        return self._core.maps() if self._core else []

    def _map(self, key: CoordinateMapKey | StrideType) -> core.Map:
        """The map with this key, or the first with this tensor stride."""
        if isinstance(key, CoordinateMapKey):
            found = self._core.find(key.name) if self._core else None
        else:
            stride = tuple(convert_to_int_list(key, self.D))
            found = next((each for each in self._maps() if each.stride == stride), None)
        if found is None:
            raise LookupError(f"the coordinate manager has no map for {key}")
        return found

    def _field(self, key: CoordinateMapKey) -> core.Points:
        if key.name not in self._fields:
            raise LookupError(f"the coordinate manager has no tensor field for {key}")
        return self._fields[key.name]

    def _insert(
        self, coordinates: torch.Tensor, tensor_stride: StrideType, string_id: str = ""
    ) -> core.Inserted:
        stride = tuple(convert_to_int_list(tensor_stride, self.D))
        return core.insert(self._core_for(coordinates), coordinates, stride, string_id)

    def insert_and_map(
        self, coordinates: torch.Tensor, tensor_stride: StrideType = 1, string_id: str = ""
    ) -> tuple[CoordinateMapKey, Pair]:
        """Returns the new map's key, each map row's first input row, and each input's map row."""
        site, unique, inverse = self._insert(coordinates, tensor_stride, string_id)
        return key_of(site), (unique.long(), inverse.long())

    def insert_field(
        self, coordinates: torch.Tensor, tensor_stride: StrideType = 1, string_id: str = ""
    ) -> CoordinateMapKey:
        stride = tuple(convert_to_int_list(tensor_stride, self.D))
        if (stride, string_id) in self._fields:
            string_id += f"#{len(self._fields)}"
        self._fields[stride, string_id] = core.place(self._core_for(coordinates), coordinates)
        return CoordinateMapKey(stride, string_id)

    def field_to_sparse_insert_and_map(
        self,
        field_map_key: CoordinateMapKey,
        sparse_tensor_stride: StrideType,
        sparse_tensor_string_id: str = "",
    ) -> tuple[CoordinateMapKey, Pair]:
        stride = tuple(convert_to_int_list(sparse_tensor_stride, self.D))
        points = self._field(field_map_key)
        site, unique, inverse = core.quantize(points, stride, sparse_tensor_string_id)
        return key_of(site), (unique.long(), inverse.long())

    def field_to_sparse_keys(self, field_map_key: CoordinateMapKey) -> list[CoordinateMapKey]:
        return [key_of(each.map) for each in self._field(field_map_key).voxels.values()]

    def exists_field_to_sparse(
        self, field_map_key: CoordinateMapKey, sparse_map_key: CoordinateMapKey
    ) -> bool:
        return sparse_map_key in self.field_to_sparse_keys(field_map_key)

    def get_field_to_sparse_map(
        self, field_map_key: CoordinateMapKey, sparse_map_key: CoordinateMapKey
    ) -> Pair:
        """The unique and inverse maps of a map that was made from the field."""
        for site, unique, inverse in self._field(field_map_key).voxels.values():
            if site.name == sparse_map_key.name:
                return unique.long(), inverse.long()
        raise LookupError(f"{sparse_map_key} was not made from the field {field_map_key}")

    def field_to_sparse_map(
        self, field_map_key: CoordinateMapKey, sparse_map_key: CoordinateMapKey
    ) -> Pair:
        """The map rows of the points that have one, and those points."""
        site = self._map(sparse_map_key)
        points, rows = _links(site.rows_of(self._field(field_map_key).cells(site.stride)))
        return rows, points

    def stride(
        self, coordinate_map_key: CoordinateMapKey, stride: StrideType, string_id: str = ""
    ) -> CoordinateMapKey:
        region = core.Region(stride=tuple(convert_to_int_list(stride, self.D)))
        site = self._map(coordinate_map_key).output(region)
        if string_id and string_id != site.name[1]:
            named = site.manager.find((site.stride, string_id))
            site = named or self._insert(site.coords(), site.stride, string_id).map
        return key_of(site)

    def origin(self) -> CoordinateMapKey:
        if not self._maps():
            raise LookupError("the coordinate manager has no map")
        return key_of(self._maps()[0].origin())

    def origin_field(self) -> CoordinateMapKey:
        for points in self._fields.values():
            return key_of(points.origin())
        raise LookupError("the coordinate manager has no tensor field")

    def number_of_unique_batch_indices(self) -> int:
        return self.size(self.origin())

    def size(self, coordinate_map_key: CoordinateMapKey) -> int:
        name = coordinate_map_key.name
        if name in self._fields and not (self._core and self._core.find(name)):
            return core.counted(self._fields[name].rows)
        return core.counted(self._map(coordinate_map_key).rows)

    def get_coordinates(
        self, coords_key_or_tensor_strides: CoordinateMapKey | StrideType
    ) -> torch.Tensor:
        return self._map(coords_key_or_tensor_strides).coords()

    def get_coordinate_field(self, coords_key_or_tensor_strides: CoordinateMapKey) -> torch.Tensor:
        return self._field(coords_key_or_tensor_strides).coords()

    def get_unique_coordinate_map_key(self, tensor_stride: StrideType) -> CoordinateMapKey:
        stride = tuple(convert_to_int_list(tensor_stride, self.D))
        taken = {each.name for each in self._maps()}
        ids = (f"unique{number}" for number in itertools.count())
        return CoordinateMapKey(stride, next(each for each in ids if (stride, each) not in taken))

    def kernel_map(
        self,
        in_key: CoordinateMapKey | StrideType,
        out_key: CoordinateMapKey | StrideType,
        stride: StrideType = 1,
        kernel_size: StrideType = 3,
        dilation: StrideType = 1,
        region_type: RegionType = RegionType.HYPER_CUBE,
        region_offset: torch.Tensor | None = None,
        is_transpose: bool = False,
        is_pool: bool = False,
    ) -> dict[int, torch.Tensor]:
        """For each tap that pairs any rows, an int32 [2, pairs]: input rows over output rows."""
        source, target = self._map(in_key), self._map(out_key)
        region = KernelGenerator(
            kernel_size, stride, dilation, False, region_type, region_offset, dimension=self.D
        ).region(is_transpose)
        if is_pool and region.size == region.stride and region_type == RegionType.HYPER_CUBE:
            whole_cell = region._replace(padding=(0,), dilation=())
            return {0: torch.cat(source.pairs(target, whole_cell), 1)}
        return {tap: rows for tap, rows in enumerate(source.pairs(target, region)) if rows.numel()}

    get_kernel_map = kernel_map

    def origin_map(self, key: CoordinateMapKey) -> tuple[torch.Tensor, list[torch.Tensor]]:
        """The batch indices that occur, and the rows of each index up to the highest."""
        return rows_by_batch(self._map(key))

    def origin_field_map(self, key: CoordinateMapKey) -> tuple[torch.Tensor, list[torch.Tensor]]:
        return rows_by_batch(self._field(key))

    def stride_map(self, in_key: CoordinateMapKey, stride_key: CoordinateMapKey) -> Pair:
        """The rows of a map, and the rows of a coarser map whose cells hold them."""
        source, target = self._map(in_key), self._map(stride_key)
        return _links(target.rows_of(core.cells(source.coords(), target.stride)))

    def union_map(
        self, in_keys: Sequence[CoordinateMapKey], out_key: CoordinateMapKey
    ) -> list[torch.Tensor]:
        """Sets `out_key` to the union. Returns each map's rows over their rows in the union."""
        sources = [self._map(key) for key in in_keys]
        target = core.union(sources)
        out_key.set_key(*target.name)
        return [torch.stack(_links(target.rows_of(source.coords()))) for source in sources]

    def interpolation_map_weight(
        self, key: CoordinateMapKey, samples: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Map rows, the samples that take them, and with what weights."""
        site = self._map(key)
        around = core.corners(samples, site.stride)
        links, rows = _links(site.rows_of(around.flatten(0, 1)))
        distance = (samples[:, None, 1:] - around[:, :, 1:]).abs() / samples.new_tensor(site.stride)
        weights = (1 - distance).prod(2).flatten()
        return rows.int(), (links >> self.D).int(), weights[links]

    def __deepcopy__(self, memo: object) -> Self:
        return self  # Maps never change, so copies of tensors can share them.

    def __getstate__(self) -> dict[str, Any]:
        return {
            "D": self.D,
            "maps": [(each.coords(), *each.name) for each in self._maps()],
            "fields": [(points.coords(), *name) for name, points in self._fields.items()],
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        CoordinateManager.__init__(self, state["D"])
        for arguments in state["maps"]:
            self._insert(*arguments)
        for arguments in state["fields"]:
            self.insert_field(*arguments)

    def __repr__(self) -> str:
        lines = "".join(f"\n  {key_of(each)}, {each.rows} rows" for each in self._maps())
        return f"CoordinateManager(D={self.D}{lines})"


def rows_by_batch(site: core.Site) -> tuple[torch.Tensor, list[torch.Tensor]]:
    batches = site.coords()[:, 0].long()
    counts = torch.bincount(batches)
    rows = torch.argsort(batches, stable=True).split_with_sizes(counts.tolist())
    return torch.nonzero(counts)[:, 0], list(rows)

"""The operators that move features between rows. Those with an output map return it too."""

from collections.abc import Sequence

import torch

from voxlace import _abi
from voxlace._abi import Arithmetic, Reduction, Sampling, lib
from voxlace.errors import ArgumentError, RangeError

from . import memory, tensors
from .maps import Manager, Map, check_together, insert, union
from .points import Points, Site, place
from .recording import recordable
from .region import Region, compile_region
from .routes import Combination, Route, combine_rows, reduce


@recordable
def pool(
    features: torch.Tensor,
    source: Map,
    region: Region,
    reduction: Reduction,
    target: Map | None = None,
) -> tuple[torch.Tensor, Map]:
    manager, target = source.manager, target or source.output(region)
    check_together(source, target)
    compiled = compile_region(region, source.dims)
    arguments = manager.handle, source.key, target.key, compiled.struct
    route = Route(
        manager, manager.address(lib.vlx_route_pool, *arguments), source.rows, target.rows
    )
    return reduce(features, route, reduction), target


def _global_route(source: Map) -> tuple[Route, Map]:
    origin, address = source.global_route()
    return Route(source.manager, address, source.rows, origin.rows), origin


@recordable
def global_pool(
    features: torch.Tensor, site: Site, reduction: Reduction
) -> tuple[torch.Tensor, Map]:
    """One row for each batch index that occurs."""
    if isinstance(site, Map):
        route, origin = _global_route(site)
        return reduce(features, route, reduction), origin
    origin, batches = site.origin(), site.coords()
    batches[:, 1:] = 0
    return scatter(features, origin.rows_of(batches), origin.rows, reduction), origin


def _spread(pooled: torch.Tensor, source: Map, target: Map) -> tuple[torch.Tensor, Route]:
    route, origin = _global_route(target)
    if source != origin:
        if source.coords()[:, 1:].any():
            raise ArgumentError("only the result of a global pooling can be broadcast")
        pooled = move(pooled, source, origin)
    return pooled, route.reverse()


@recordable
def broadcast(pooled: torch.Tensor, source: Map, target: Map) -> torch.Tensor:
    """Gives each row of `target` its batch's row of a global pooling."""
    return reduce(*_spread(pooled, source, target), Reduction.SUM)


@recordable
def combine_global(
    arithmetic: Arithmetic, features: torch.Tensor, site: Map, pooled: torch.Tensor, source: Map
) -> torch.Tensor:
    """A broadcast and arithmetic in one pass."""
    pooled, route = _spread(pooled, source, site)
    job = Combination(site.manager, arithmetic, site.rows, (None, route))
    return combine_rows(job, features, pooled)


@recordable
def combine(
    arithmetic: Arithmetic, a: torch.Tensor, a_map: Map, b: torch.Tensor, b_map: Map
) -> tuple[torch.Tensor, Map]:
    """Different maps meet on their union, where absent rows count as zero."""
    if a_map == b_map:
        return combine_rows(
            Combination(a_map.manager, arithmetic, a_map.rows, (None, None)), a, b
        ), a_map
    both = union([a_map, b_map])
    routes = Route.between(a_map, both), Route.between(b_map, both)
    return combine_rows(Combination(both.manager, arithmetic, both.rows, routes), a, b), both


@recordable
def move(features: torch.Tensor, source: Map, target: Map) -> torch.Tensor:
    """Each row of `target` takes the row that has its coordinates, or zeros."""
    return reduce(features, Route.between(source, target), Reduction.SUM)


@recordable
def prune(features: torch.Tensor, source: Map, keep: torch.Tensor) -> tuple[torch.Tensor, Map]:
    if keep.dtype not in (torch.bool, torch.uint8) or keep.numel() != source.rows:
        given = f"{keep.dtype} of the shape {list(keep.shape)}"
        raise ArgumentError(f"the mask must be {source.rows} booleans, and is {given}")
    manager, key = source.manager, _abi.Key()
    keep = keep.to(manager.device).contiguous()
    manager.call(lib.vlx_map_prune, manager.handle, source.key, keep.data_ptr(), key)
    target = manager.adopt(key)
    return move(features, source, target), target


@recordable
def to_points(
    features: torch.Tensor, source: Map, points: Points, sampling: Sampling
) -> torch.Tensor:
    route = Route(source.manager, points.route(source, sampling), source.rows, points.rows)
    return reduce(features, route, Reduction.SUM)


@recordable
def to_voxels(
    features: torch.Tensor, points: Points, target: Map, sampling: Sampling, reduction: Reduction
) -> torch.Tensor:
    if reduction != Reduction.FIRST:
        route = Route(target.manager, points.route(target, sampling), target.rows, points.rows)
        return reduce(features, route.reverse(), reduction)
    rows = target.rows_of(points.cells(target.stride)).long()
    inside = torch.nonzero(rows >= 0)[:, 0]
    first = rows.new_full([target.rows], -1)
    return gather(
        features, first.scatter_reduce(0, rows[inside], inside, "amin", include_self=False)
    )


@recordable
def interpolate(features: torch.Tensor, source: Map, coords: torch.Tensor) -> torch.Tensor:
    """At points that no one keeps. In a manager of their own, their route goes when they do."""
    manager = Manager(source.manager.device)
    copy = insert(manager, source.coords(), source.stride).map
    return to_points(features, copy, place(manager, coords), Sampling.LINEAR)


def _index_route(index: torch.Tensor, rows: int, device: torch.device) -> Route:
    if not 0 <= rows <= _abi.MAX_ROWS:
        raise RangeError(f"{rows} rows are outside 0 to {_abi.MAX_ROWS}")
    manager, index = Manager(device), tensors.to_int32(index).to(device).contiguous()
    arguments = manager.handle, index.data_ptr(), index.numel(), rows
    return Route(manager, manager.address(lib.vlx_route_index, *arguments), rows, index.numel())


@recordable
def gather(features: torch.Tensor, index: torch.Tensor) -> torch.Tensor:
    """Output row i is input row index[i], or zeros for -1."""
    return reduce(features, _index_route(index, len(features), features.device), Reduction.SUM)


@recordable
def scatter(
    features: torch.Tensor, index: torch.Tensor, rows: int, reduction: Reduction
) -> torch.Tensor:
    """Reduces input row i into output row index[i], or into none for -1."""
    return reduce(features, _index_route(index, rows, features.device).reverse(), reduction)


@recordable
def concatenate(parts: Sequence[torch.Tensor]) -> torch.Tensor:
    """Joins channels."""
    if tensors.needs_gradient(*parts) or any(part.dtype != torch.float32 for part in parts):
        return torch.cat(list(parts), 1)
    shape = len(parts[0]), sum(part.shape[1] for part in parts)
    return torch.cat(list(parts), 1, out=memory.empty(shape, parts[0].device))


def fill(features: torch.Tensor, cells: torch.Tensor, extents: Sequence[int]) -> torch.Tensor:
    """A contiguous [batch, channels, x1 ... xD] that is zero but at `cells`. `extents` lacks the
    channels."""
    if cells.shape[1] != len(extents) or (cells >= cells.new_tensor(extents)).any():
        raise ArgumentError(
            f"some coordinates lie outside the batch size and shape {list(extents)}"
        )
    dense = features.new_zeros(extents[0], features.shape[1], *extents[1:])
    dense.movedim(1, -1).index_put_(cells.long().unbind(1), features)
    return dense


@recordable
def to_dense(features: torch.Tensor, source: Map, batch_size: int) -> torch.Tensor:
    """[batch, channels, x1 ... xD], for a map with a spatial shape."""
    return fill(features, source.coords(), (batch_size, *source.spatial_shape))

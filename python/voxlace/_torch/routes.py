"""Routes, and the two operators over them with their gradients."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch

from voxlace import _abi
from voxlace._abi import Arithmetic, Reduction, lib

from . import memory, tensors
from .maps import Manager, Map, check_together
from .tensors import Node, matrix, matrix_or_none


class Route(NamedTuple):
    """Which input rows reach each output row."""

    manager: Manager
    address: int
    in_rows: int
    out_rows: int

    @staticmethod
    def between(source: Map, target: Map) -> Route:
        check_together(source, target)
        manager = source.manager
        address = manager.address(lib.vlx_route_between, manager.handle, source.key, target.key)
        return Route(manager, address, source.rows, target.rows)

    def reverse(self) -> Route:
        address = self.manager.address(lib.vlx_route_reverse, self.address)
        return Route(self.manager, address, self.out_rows, self.in_rows)


def _reduce(route: Route, reduction: Reduction, features: torch.Tensor) -> torch.Tensor:
    out = memory.empty((route.out_rows, features.shape[1]), features.device)
    route.manager.call(lib.vlx_reduce, route.address, reduction, matrix(features), matrix(out))
    return out


class _Reduce(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Node, route: Route, reduction: Reduction, rows: torch.Tensor) -> torch.Tensor:
        ctx.route, ctx.reduction = route, reduction
        ctx.save_for_backward(rows if reduction == Reduction.MAX else None)
        return _reduce(route, reduction, rows)

    @staticmethod
    @tensors.first_order
    def backward(ctx: Node, gradient: torch.Tensor) -> tuple[None, None, torch.Tensor]:
        route, (features,) = ctx.route, ctx.saved_tensors
        gradient = tensors.rows(gradient, route.manager.device)
        result = memory.empty((route.in_rows, gradient.shape[1]), gradient.device)
        matrices = matrix_or_none(features), matrix(gradient), matrix(result)
        route.manager.call(lib.vlx_reduce_backward, route.address, ctx.reduction, *matrices)
        return None, None, result


def reduce(features: torch.Tensor, route: Route, reduction: Reduction) -> torch.Tensor:
    rows = tensors.rows(features, route.manager.device)
    run: Any = _Reduce.apply if tensors.needs_gradient(rows) else _reduce
    return tensors.narrowed(run(route, reduction, rows), features)


class Combination(NamedTuple):
    """Arithmetic on two operands, each of which has the result's rows or a route onto them."""

    manager: Manager
    arithmetic: Arithmetic
    rows: int
    routes: tuple[Route | None, Route | None]

    def operands(self, *features: torch.Tensor) -> list[_abi.Operand]:
        pairs = zip(features, self.routes, strict=True)
        return [_abi.Operand(matrix(rows), route and route.address) for rows, route in pairs]


def _combine(job: Combination, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    manager, out = job.manager, memory.empty((job.rows, a.shape[1]), a.device)
    manager.call(lib.vlx_combine, manager.handle, job.arithmetic, *job.operands(a, b), matrix(out))
    return out


class _Combine(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Node, job: Combination, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        ctx.job = job
        if job.arithmetic == Arithmetic.MULTIPLY:
            ctx.save_for_backward(a, b)
        return _combine(job, a, b)

    @staticmethod
    @tensors.first_order
    def backward(ctx: Node, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        job, wanted = ctx.job, ctx.needs_input_grad[1:]
        if job.arithmetic != Arithmetic.MULTIPLY:
            # Sums keep no operand, so later layers may write into those.
            of_a, of_b = (
                reduce(gradient, route.reverse(), Reduction.SUM) if route and want else gradient
                for route, want in zip(job.routes, wanted, strict=True)
            )
            of_b = -of_b if job.arithmetic == Arithmetic.SUBTRACT else of_b
            return None, of_a if wanted[0] else None, of_b if wanted[1] else None
        operands, manager = ctx.saved_tensors, job.manager
        gradient = tensors.rows(gradient, manager.device)
        results = [
            memory.empty(operand.shape, manager.device) if want else None
            for operand, want in zip(operands, wanted, strict=True)
        ]
        arguments = *job.operands(*operands), matrix(gradient), *map(matrix_or_none, results)
        manager.call(lib.vlx_combine_backward, manager.handle, job.arithmetic, *arguments)
        return None, *results


def combine_rows(job: Combination, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    operands = tensors.rows(a, job.manager.device), tensors.rows(b, job.manager.device)
    run: Any = _Combine.apply if tensors.needs_gradient(*operands) else _combine
    return tensors.narrowed(run(job, *operands), a if a.dtype == b.dtype else operands[0])

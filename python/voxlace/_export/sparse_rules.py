"""The drop-ins' operators as layers. Each rule has the name of the operator that it expresses."""

import torch

from voxlace import _torch as core
from voxlace._description import Json
from voxlace._torch import Arithmetic, Direction, Map, Points, Reduction, Rule, Sampling

from . import torch_rules
from .graph import Kind, Layer
from .states import (
    Coordinates,
    Form,
    Inexpressible,
    Opaque,
    Partial,
    State,
    Traced,
    constants,
    layer_of,
    partial_of,
    require,
)

Tensor = torch.Tensor
Result = tuple[Tensor, Map]

_LAYOUTS = {
    core.Layout.MINKOWSKI: "minkowski",
    core.Layout.SPCONV2: "spconv2",
    core.Layout.SPCONV1: "spconv1",
}
_COMBINATIONS = {
    Arithmetic.ADD: "union",
    Arithmetic.SUBTRACT: "subtract",
    Arithmetic.MULTIPLY: "multiply",
}


def _region_keys(region: core.Region) -> Json:
    names = ["size"]
    if region.direction != Direction.INVERSE:
        names += ["dilation"] if region.rule == Rule.SUBMANIFOLD else ["stride", "dilation"]
        names += ["padding", "output_padding"] if region.rule == Rule.SPCONV else []
    keys: Json = {}
    for name in names:
        usual = 0 if name.endswith("padding") else 1
        values = getattr(region, name) or (usual,)
        if set(values) != {usual} or (name == "size" and not region.offsets):
            keys[name] = values[0] if len(set(values)) == 1 else list(values)
    flags = {"expand": region.expand, "cross": region.shape == core.RegionShape.CROSS}
    return keys | {
        key: value for key, value in (flags | {"offsets": region.offsets}).items() if value
    }


def _variant(op: str, region: core.Region) -> str:
    if region.direction != Direction.FORWARD:
        return f"{region.direction.name.lower()}_{op}"
    return f"submanifold_{op}" if region.rule == Rule.SUBMANIFOLD else op


class SparseRules:
    """Knows the first layer on each map, and what the input's map says of the model."""

    def __init__(self) -> None:
        self.input = Layer("input", None, Kind.SPARSE)
        self.points = Layer("points", None, Kind.POINTS)
        self.places: dict[core.Site, Layer | Opaque] = {}
        self.input_keys: Json = {}
        self.layout: str | None = None
        self._input_facts: tuple[tuple[int, ...], ...] = ()

    def _place(self, site: core.Site) -> Layer:
        place = self.places.get(site)
        if not isinstance(place, Layer):
            raise Inexpressible("on coordinates that no layer made from the input")
        return place

    def _read(self, features: Traced, site: core.Site) -> Layer:
        layer = layer_of(features)
        require(layer.place is self._place(site), "on features that were put on other coordinates")
        return layer

    def _write(self, op: str, source: Layer, site: core.Site, **keys: object) -> Layer:
        layer = Layer(op, source, Kind.SPARSE if isinstance(site, Map) else Kind.POINTS, keys)
        self.places.setdefault(site, layer)
        layer.onto = None if self._place(site) is layer else self._place(site)
        return layer

    def _onto(self, target: Map | None) -> Json:
        return {"onto": self._place(target)} if target else {}

    def insert(
        self,
        result: core.Inserted,
        manager: object,
        coords: Traced,
        *args: object,
        **kwargs: object,
    ) -> State:
        state, made = getattr(coords, "state", None), result.map
        if not isinstance(state, Coordinates) or state.place.kind != Kind.SPARSE:
            raise Inexpressible("of coordinates that are not the input's or a layer's")
        require(made.rows == len(coords.tensor), "of repeated coordinates")
        facts = made.stride, made.spatial_shape
        if state.place is self.input and not self._input_facts:
            require(max(made.stride) == 1, "with a tensor stride")
            self._input_facts = facts
            self.input_keys |= {"spatial_shape": list(made.spatial_shape)} if facts[1] else {}
        stride, shape = state.facts or self._input_facts
        require(facts[1] == shape and (shape or facts[0] == stride), "with another stride or shape")
        self.places[made] = state.place
        return Opaque("the indices of the input's rows cannot be exported")

    def place(self, result: Points, manager: object, coords: Traced) -> State:
        state = Coordinates(self.points)
        require(getattr(coords, "state", None) == state, "of points that are not the input's")
        self.places[result] = self.points
        return state

    def quantize(self, result: core.Inserted, points: Points, stride: tuple[int, ...]) -> State:
        self._place(points)
        keys = {"reduce": "sum", "size": list(stride), "stride": list(stride)}
        place = self.input if max(stride) == 1 else Layer("pool", self.input, Kind.SPARSE, keys)
        self.places.setdefault(result.map, place)
        return Opaque("the indices of the points' voxels cannot be exported")

    def coords(self, result: Tensor, site: core.Site) -> State:
        facts = (site.stride, site.spatial_shape) if isinstance(site, Map) else None
        return Coordinates(self._place(site), facts)

    def to_int32(self, result: Tensor, coordinates: Traced) -> State:
        return torch_rules.same(result, coordinates)

    def convolve(
        self,
        result: Result,
        features: Traced,
        source: Map,
        convolution: core.Convolution,
        kernel: Tensor,
        bias: Tensor | None = None,
        target: Map | None = None,
    ) -> State:
        constants(kernel, bias)
        layout, region = _LAYOUTS[convolution.layout], convolution.region
        require(self.layout in (None, layout), "in a model that mixes two libraries")
        self.layout = layout
        keys = {"channels": convolution.out_channels} | _region_keys(region) | self._onto(target)
        keys |= {"bias": bias is not None}
        keys |= {"groups": convolution.groups} if convolution.groups > 1 else {}
        layer = self._write(
            _variant("conv", region), self._read(features, source), result[1], **keys
        )
        return layer.holding(
            kernel, bias=bias, **{"kernel" if layout == "minkowski" else "weight": kernel}
        )

    def pool(
        self,
        result: Result,
        features: Traced,
        source: Map,
        region: core.Region,
        reduction: Reduction,
        target: Map | None = None,
    ) -> State:
        if region.rule == Rule.SUBMANIFOLD:
            steps = zip(region.size, region.dilation or (1,) * len(region.size), strict=True)
            padding = tuple(size // 2 * dilation for size, dilation in steps)
            region, target = region._replace(rule=Rule.SPCONV, stride=(), padding=padding), source
        keys = {"reduce": reduction.name.lower()} | _region_keys(region) | self._onto(target)
        return self._write(
            _variant("pool", region), self._read(features, source), result[1], **keys
        )

    def global_pool(
        self, result: Result, features: Traced, site: core.Site, reduction: Reduction
    ) -> State:
        layer, reduce = self._read(features, site), reduction.name.lower()
        if isinstance(site, Points):
            require(reduction != Reduction.MEAN, "as the mean of a tensor field")
            layer = Layer("to_voxels", layer, Kind.SPARSE, {"onto": self.input, "reduce": reduce})
        return self._write("global_pool", layer, result[1], reduce=reduce)

    def broadcast(self, result: Tensor, pooled: Traced, source: Map, target: Map) -> State:
        return self._write("broadcast", self._read(pooled, source), target, **self._onto(target))

    def combine_global(
        self,
        result: Tensor,
        arithmetic: Arithmetic,
        features: Traced,
        site: Map,
        pooled: Traced,
        source: Map,
    ) -> State:
        return self._read(features, site).then(
            _COMBINATIONS[arithmetic], **{"with": self._read(pooled, source)}
        )

    def combine(
        self, result: Result, arithmetic: Arithmetic, a: Traced, a_map: Map, b: Traced, b_map: Map
    ) -> State:
        keys = {"with": self._read(b, b_map)}
        op = "add" if (arithmetic, a_map) == (Arithmetic.ADD, b_map) else _COMBINATIONS[arithmetic]
        return self._write(op, self._read(a, a_map), result[1], **keys)

    def prune(self, result: Result, features: Traced, source: Map, keep: Traced) -> State:
        layer, mask = self._read(features, source), partial_of(keep, Form.MASK)
        if mask is None or mask.layer.place is not layer.place:
            raise Inexpressible("with a mask other than `scores > number`")
        return self._write("prune", layer, result[1], scores=mask.layer, threshold=mask.detail)

    def to_points(
        self, result: Tensor, features: Traced, source: Map, points: Points, sampling: Sampling
    ) -> State:
        self._place(points)
        return self._write(
            "to_points", self._read(features, source), points, sampling=sampling.name.lower()
        )

    def to_voxels(
        self,
        result: Tensor,
        features: Traced,
        points: Points,
        target: Map,
        sampling: Sampling,
        reduction: Reduction,
    ) -> State:
        layer = self._read(features, points)
        if reduction == Reduction.FIRST:
            unchanged = layer is self.points and self._place(target) is self.input
            require(unchanged, "with RANDOM_SUBSAMPLE, but on the input itself")
            self.input_keys["reduce"] = "first"
            return self.input
        keys = {"sampling": sampling.name.lower(), "reduce": reduction.name.lower()}
        return self._write("to_voxels", layer, target, **self._onto(target), **keys)

    def to_dense(self, result: Tensor, features: Traced, source: Map, batch_size: int) -> State:
        require(source.dims in (2, 3), f"in {source.dims} dimensions")
        layer = Layer("to_dense", self._read(features, source), Kind.DENSE)
        return layer if source.dims == 2 else Partial(Form.VOLUME, layer)

    def relu(self, result: Tensor, features: Traced) -> State:
        return layer_of(features).then("relu")

    def concatenate(self, result: Tensor, parts: list[Traced]) -> State:
        return torch_rules.concatenate(result, parts, 1)

    def batch_norm(
        self, result: Tensor, features: Traced, norm: torch.nn.BatchNorm1d, site: object
    ) -> State:
        tensors = norm.running_mean, norm.running_var, norm.weight, norm.bias
        return torch_rules.batch_norm(result, features, *tensors, norm.training, eps=norm.eps)

    def instance_norm(
        self,
        result: Tensor,
        features: Traced,
        site: Map,
        weight: Tensor | None,
        bias: Tensor | None,
        eps: float,
    ) -> State:
        return torch_rules.affine_norm(
            "instance_norm", self._read(features, site), weight, bias, eps
        )

"""Recorded layers, and the description and weights that they make."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum

import torch

from voxlace._description import Json

_serials = itertools.count()


class Kind(Enum):
    SPARSE = "a sparse tensor"
    POINTS = "a tensor field"
    DENSE = "a dense tensor"


@dataclass(eq=False)
class Layer:
    """An entry of a description's `layers`. Its `keys` hold other layers in place of labels."""

    op: str
    source: Layer | None
    kind: Kind
    keys: Json = field(default_factory=dict)
    weights: dict[str, torch.Tensor] = field(default_factory=dict)  # By the end of their names.
    owner: torch.Tensor | None = None  # The parameter or buffer whose module names the layer.
    onto: Layer | None = None  # The first layer on the same coordinates, unless this is it.
    serial: int = field(default_factory=lambda: next(_serials))

    @property
    def place(self) -> Layer:
        return self.onto or self

    def then(self, op: str, **keys: object) -> Layer:
        """A layer on the same coordinates."""
        return Layer(op, self, self.kind, keys, onto=self.place)

    def holding(self, owner: torch.Tensor | None, **weights: torch.Tensor | None) -> Layer:
        self.owner = owner
        self.weights = {name: each for name, each in weights.items() if each is not None}
        return self

    def inputs(self) -> list[Layer]:
        values = [self.source, *self.keys.values()]
        flat = itertools.chain(*(each if isinstance(each, list) else [each] for each in values))
        return [each for each in flat if isinstance(each, Layer)]


def _needed(outputs: Mapping[str, Layer]) -> list[Layer]:
    found, waiting = set(), list(outputs.values())
    while waiting:
        layer = waiting.pop()
        if layer not in found:
            found.add(layer)
            waiting += layer.inputs()
    return sorted((each for each in found if each.op != "input"), key=lambda each: each.serial)


_WRAPPERS = {"batch_norm": "bn", "linear": "linear"}  # MinkowskiEngine's attributes.


class Listing:
    """The layers that `outputs` need, as JSON, and their weights under the names that the library
    reads. Those are the module's own wherever the format allows."""

    def __init__(self, module: torch.nn.Module, layout: str, outputs: Mapping[str, Layer]) -> None:
        self.weights: dict[str, torch.Tensor] = {}
        self._layout = layout
        self._paths = {id(each): path for path, each in module.state_dict(keep_vars=True).items()}
        self._names: set[str] = set()
        self._labels: dict[Layer, str] = {}
        layers = _needed(outputs)
        previous: Layer | None = None
        entries = {}
        for layer in layers:
            follows = layer.source is previous or (
                previous is None and self._is_input(layer.source)
            )
            entries[layer] = self._entry(layer, follows)
            previous = layer
        self.outputs = {name: self._label(layer) for name, layer in outputs.items()}
        for layer in self._labels.keys() & entries.keys():
            entries[layer]["as"] = self._labels[layer]
        self.layers = list(entries.values())

    @staticmethod
    def _is_input(layer: Layer | None) -> bool:
        return layer is not None and layer.op == "input"

    def _label(self, value: object) -> object:
        if isinstance(value, list | tuple):
            return [self._label(each) for each in value]
        if not isinstance(value, Layer):
            return value
        if self._is_input(value):
            return "input"
        return self._labels.setdefault(value, f"t{len(self._labels) + 1}")

    def _entry(self, layer: Layer, follows: bool) -> Json:
        entry: Json = {"op": layer.op}
        if layer.weights:
            entry["name"] = self._store(layer)
        if not follows and layer.source:
            entry["from"] = self._label(layer.source)
        return entry | {key: self._label(value) for key, value in layer.keys.items()}

    def _store(self, layer: Layer) -> str:
        wrapped = self._layout == "minkowski" and layer.kind != Kind.DENSE
        wrapper = [_WRAPPERS[layer.op]] if wrapped and layer.op in _WRAPPERS else []
        path = self._paths.get(id(layer.owner), "").split(".")[:-1]
        stem = ".".join(path[:-1] if wrapper and path[-1:] == wrapper else path) or layer.op
        numbered = (f"{stem}_{number}" for number in itertools.count(2))
        name = next(each for each in itertools.chain([stem], numbered) if each not in self._names)
        self._names |= {name, ".".join([name, *wrapper])}
        for ending, tensor in layer.weights.items():
            values = tensor.detach().to("cpu", torch.float32).contiguous()
            self.weights[".".join([name, *wrapper, ending])] = values
        return name

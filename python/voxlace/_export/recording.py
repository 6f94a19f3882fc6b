"""One run of a module: the model that it makes, and the results that the model must give."""

import gc
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import NamedTuple

import numpy as np
import torch

from voxlace import _torch as core
from voxlace._arguments import Floats, Ints
from voxlace._description import Json
from voxlace._model import Model
from voxlace.errors import UnsupportedError

from . import trees
from .example import Example, is_sparse, parts_of
from .graph import Kind, Layer, Listing
from .recorder import Recorder, RowCount
from .states import Coordinates, Form, Opaque, Partial

_SEALED = type, ModuleType, FunctionType, RowCount  # They refer to far more than they hold.


class Rows(NamedTuple):
    coords: Ints
    features: Floats

    def sorted(self) -> "Rows":
        order = np.lexsort(self.coords.T[::-1])
        return Rows(self.coords[order], self.features[order])


class _Output(NamedTuple):
    name: str
    features: torch.Tensor
    coords: torch.Tensor | None


class Recording:
    def __init__(self, module: torch.nn.Module, example: Example) -> None:
        self._example, self._recorder = example, Recorder(module)
        rules = self._recorder.rules
        features, coords = example.features.clone(), example.coords.clone()
        first = rules.points if example.is_field else rules.input
        self._recorder.follow(features, first)
        self._recorder.follow(coords, Coordinates(first))

        def run() -> list[_Output]:
            return list(self._outputs(module(*example.arguments_from(features, coords))))

        layers: dict[str, Layer] = {}
        self._expected: dict[str, Rows] = {}
        for output in self._recorder.run(run):
            # Every output of a model comes with its coordinates.
            if not isinstance(self._recorder.state(output.features), Coordinates):
                if output.name in layers:
                    raise UnsupportedError(f'two outputs would have the name "{output.name}"')
                layers[output.name], tensor = self._resolve(output)
                self._expected[output.name] = self._rows(layers[output.name], tensor, output.coords)
        if not layers:
            raise UnsupportedError("the module returns no tensor, alone or in a dict or a list")
        self.input_keys: Json = rules.input_keys
        self.layout = rules.layout or (
            "spconv2" if "spatial_shape" in self.input_keys else "minkowski"
        )
        self.listing = Listing(module, self.layout, layers)

    def _outputs(self, result: object) -> Iterator[_Output]:
        for path, leaf in trees.leaves(result):
            name = path or "features"
            if is_sparse(leaf):
                yield _Output(name, *parts_of(leaf))
            elif isinstance(leaf, torch.Tensor):
                yield _Output(name, leaf, None)
            elif self._hides_a_result(leaf):
                raise UnsupportedError(
                    f'the output "{name}" is a {type(leaf).__name__}, which cannot be exported: '
                    "return its tensors in a dict, a list or a tuple"
                )

    def _hides_a_result(self, value: object) -> bool:
        waiting, seen = [value], set()
        while waiting:
            each = waiting.pop()
            if isinstance(each, torch.Tensor):
                if self._recorder.state(each):
                    return True
            elif id(each) not in seen and not isinstance(each, _SEALED):
                seen.add(id(each))
                waiting += gc.get_referents(each)
        return False

    def has_rows(self, name: str) -> bool:
        return len(self._expected[name].coords) > 0

    def _resolve(self, output: _Output) -> tuple[Layer, torch.Tensor]:
        """The layer that makes an output, and the output in that layer's shape."""
        name, tensor, coords = output
        match self._recorder.state(tensor), self._recorder.state(coords):
            case (Opaque(reason), _) | (_, Opaque(reason)):
                raise UnsupportedError(reason)
            case Layer() as layer, _:
                return layer, tensor
            case Partial(Form.VOLUME, layer), _:
                return layer, tensor.flatten(1, 2)
            case Partial(Form.CHANNELS_LAST, layer), _:
                return layer, tensor.movedim(-1, 1)
            case Partial(Form.COLUMN, layer), _:
                return layer, tensor[:, None]
            case Partial(form), _:
                raise UnsupportedError(f'the output "{name}" is {form.value}: no layer makes one')
        raise UnsupportedError(f'the output "{name}" does not come from the input through PyTorch')

    def _rows(self, layer: Layer, tensor: torch.Tensor, coords: torch.Tensor | None) -> Rows:
        """The tensor as the library gives it."""
        batches = self._example.coords[:, 0].long().cpu()
        tensor = tensor.detach().cpu()
        if layer.kind == Kind.DENSE:
            cells = tensor[: batches.max() + 1].movedim(1, -1)
            coords, tensor = torch.ones(cells.shape[:-1]).nonzero(), cells.flatten(0, -2)
        elif layer.kind == Kind.POINTS:
            order = batches.argsort(stable=True)
            coords = torch.stack([batches[order], torch.arange(len(order))], 1)
            coords[:, 1] -= torch.searchsorted(batches[order], batches[order])
            tensor = tensor[order]
        elif coords is None:
            places = self._recorder.rules.places.items()
            maps = (site for site, place in places if place is layer.place)
            site: core.Site | None = next(maps, None)
            coords = site.coords() if site else self._example.coords
        return Rows(coords.int().cpu().numpy(), tensor.numpy()).sorted()

    def check(self, model: Model, tolerance: float) -> None:
        """For a tensor field, `model` takes rows of a position in voxels and then the features."""
        coords, features = self._example.coords.cpu().numpy(), self._example.features.cpu().numpy()
        if self._example.is_field:
            points, batches = np.hstack([coords[:, 1:], features]), coords[:, 0].astype(int)
            result = model.run_batch(points[batches == each] for each in range(batches.max() + 1))
        else:
            result = model.run_voxels(coords, features)
        for name, expected in self._expected.items():
            output = result.outputs[name]
            got = Rows(output.coords, output.features).sorted()
            if (
                got.features.shape != expected.features.shape
                or (got.coords != expected.coords).any()
            ):
                raise UnsupportedError(
                    f'the output "{name}" of the exported model lies on other coordinates than the '
                    f"module's: their shapes are {got.features.shape} and {expected.features.shape}"
                )
            scale = np.linalg.norm(expected.features.astype(np.float64))
            error = np.linalg.norm(got.features.astype(np.float64) - expected.features)
            if not error <= tolerance * scale < np.inf:
                raise UnsupportedError(
                    f'the output "{name}" of the exported model differs from the module\'s by '
                    f"{error:.3g} in a norm of {scale:.3g}, and the tolerance is {tolerance:g}"
                )

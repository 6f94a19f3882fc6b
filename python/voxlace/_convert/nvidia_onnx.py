"""The ONNX dialect of NVIDIA's Lidar_AI_Solution to a description and its weights.

The model's coordinates are always (z, y, x), so the kernels of a graph in (x, y, z) are turned.
"""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import safetensors.numpy
from numpy.typing import NDArray

from voxlace._arguments import check_writable
from voxlace._convert import write_file
from voxlace._description import to_text
from voxlace._model import Model
from voxlace._voxelize import grid_shape
from voxlace.errors import Error, FormatError, UnsupportedError

_FIELDS = {3: ["x", "y", "z"], 4: ["x", "y", "z", "intensity"]}
_FIELDS[5] = [*_FIELDS[4], "time"]


@dataclass(frozen=True)
class Options:
    """What the file leaves to the program that runs it."""

    voxel_size: Sequence[float]
    range: Sequence[float]
    fields: Sequence[str] | None
    max_points: int | None
    max_voxels: int | None
    order: str | None
    leaky_slope: float | None


@dataclass(frozen=True)
class _Value:
    label: str
    rulebooks: tuple[str, ...] = ()  # Of the layers that led to its coordinates.
    axes: tuple[str, ...] = ()  # Of a dense value, such as ("n", "c", "z", "y", "x").
    extents: tuple[int, ...] = ()


def _attributes(node: onnx.NodeProto) -> dict[str, Any]:
    values = {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute}
    return {name: v.decode() if isinstance(v, bytes) else v for name, v in values.items()}


class _Translator:
    def __init__(self, graph: onnx.GraphProto, order: str, leaky_slope: float | None) -> None:
        self.order = order
        self.leaky_slope = leaky_slope
        self.constants = {tensor.name: tensor for tensor in graph.initializer}
        inputs = [value.name for value in graph.input if value.name not in self.constants]
        if len(inputs) != 1:
            raise UnsupportedError(f"the graph has {len(inputs)} inputs; it must have one")
        self.values = {inputs[0]: _Value("input")}
        self.layers: list[dict[str, Any]] = []
        self.weights: dict[str, NDArray[Any]] = {}

    def translate(self, node: onnx.NodeProto) -> None:
        handlers = {
            "SparseConvolution": self._convolution,
            "Add": self._add,
            "QuantAdd": self._add,
            "Relu": self._relu,
            "ScatterDense": self._scatter,
            "Transpose": self._transpose,
            "Reshape": self._reshape,
        }
        where = f"the {node.op_type} node {node.name!r}"
        if node.op_type not in handlers:
            raise UnsupportedError(f"{where} is not of NVIDIA's sparse dialect")
        try:
            value = self.values[node.input[0]]
            if bool(value.axes) != (node.op_type in ("Transpose", "Reshape")):
                raise UnsupportedError(f"its input is {'dense' if value.axes else 'sparse'}")
            self.values[node.output[0]] = handlers[node.op_type](value, node, _attributes(node))
        except Error as error:
            raise type(error)(f"{where}: {error}") from None
        except KeyError as error:
            raise FormatError(f"{where} needs {error}, which the file lacks") from None
        except (IndexError, TypeError, ValueError) as error:
            raise FormatError(f"{where} is malformed: {error}") from None

    def zyx(self, per_axis: Sequence[int]) -> list[int]:
        if len(per_axis) != 3:
            raise UnsupportedError(f"it has {len(per_axis)} spatial axes; it must have 3")
        return list(per_axis if self.order == "zyx" else per_axis[::-1])

    def _layer(self, op: str, source: _Value, **keys: object) -> _Value:
        label = f"v{len(self.layers)}"
        self.layers.append({"op": op, "from": source.label, "as": label, **keys})
        return replace(source, label=label)

    def _constant(self, name: str) -> NDArray[Any]:
        return onnx.numpy_helper.to_array(self.constants[name])

    def _convolution(self, x: _Value, node: onnx.NodeProto, given: dict[str, Any]) -> _Value:
        if given.get("groups", 1) != 1:
            raise UnsupportedError("it has groups")
        name = f"conv{sum(key.endswith('.weight') for key in self.weights)}"
        kernel = self._constant(node.input[1])
        # spconv 1's layout, because spconv 2's reads a kernel of size 1 as its transpose.
        turned = kernel.transpose(*self.zyx((1, 2, 3)), 4, 0)
        self.weights[f"{name}.weight"] = np.ascontiguousarray(turned)
        biased = len(node.input) > 2 and bool(node.input[2])
        if biased:
            self.weights[f"{name}.bias"] = self._constant(node.input[2])

        rulebook = given.get("rulebook", "")
        geometry: tuple[str, ...]
        if given.get("inverse"):
            if not rulebook or x.rulebooks[-1:] != (rulebook,):
                raise FormatError(f"its input is not on the output of the rulebook {rulebook!r}")
            op, geometry, rulebooks = "inverse_conv", (), x.rulebooks[:-1]
        elif given.get("subm"):
            op, geometry, rulebooks = "submanifold_conv", ("dilation",), x.rulebooks
        else:
            op, geometry = "conv", ("stride", "padding", "dilation")
            rulebooks = (*x.rulebooks, rulebook)
            if given.get("transposed"):
                op, geometry = "transposed_conv", (*geometry, "output_padding")
        keys = {key: self.zyx(given[key]) for key in geometry}
        size = self.zyx(given["kernel_size"])
        y = self._layer(op, x, name=name, channels=len(kernel), size=size, bias=biased, **keys)
        return self._activate(replace(y, rulebooks=rulebooks), given.get("activation", "None"))

    def _activate(self, x: _Value, activation: str) -> _Value:
        if activation in ("", "None"):
            return x
        if activation in ("ReLU", "Sigmoid"):
            return self._layer(activation.lower(), x)
        if activation != "LeakyReLU":
            raise UnsupportedError(f"its activation is {activation!r}")
        if self.leaky_slope is None:
            raise FormatError("the file does not hold its LeakyReLU's slope: give --leaky-slope")
        return self._layer("leaky_relu", x, slope=self.leaky_slope)

    def _add(self, x: _Value, node: onnx.NodeProto, given: dict[str, Any]) -> _Value:
        return self._layer("add", x, **{"with": self.values[node.input[1]].label})

    def _relu(self, x: _Value, node: onnx.NodeProto, given: dict[str, Any]) -> _Value:
        return self._layer("relu", x)

    def _scatter(self, x: _Value, node: onnx.NodeProto, given: dict[str, Any]) -> _Value:
        if given.get("output_layout") == "NHWzC":
            raise UnsupportedError("its output_layout is NHWzC")
        return replace(x, axes=("n", "c", *self.order), extents=tuple(given["output_shape"]))

    def _transpose(self, x: _Value, node: onnx.NodeProto, given: dict[str, Any]) -> _Value:
        """An output's rows carry their coordinates, so only the names of the axes move."""
        dims = given["dims"]
        if sorted(dims) != list(range(len(x.axes))):
            raise FormatError(f"{dims} is no order of {len(x.axes)} axes")
        axes, extents = zip(*((x.axes[i], x.extents[i]) for i in dims), strict=True)
        return replace(x, axes=axes, extents=extents)

    def _reshape(self, x: _Value, node: onnx.NodeProto, given: dict[str, Any]) -> _Value:
        dims = given["dims"]
        folded = (x.extents[0], x.extents[1] * x.extents[2], *x.extents[3:])
        if (
            x.axes[:3] != ("n", "c", "z")
            or len(dims) != 4
            or any(dim not in (-1, extent) for dim, extent in zip(dims, folded, strict=True))
        ):
            raise UnsupportedError("it does something other than fold z into the channels")
        return replace(self._layer("to_dense", x), axes=("n", "cz", *x.axes[3:]), extents=folded)


def _read(source: Path) -> onnx.GraphProto:
    contents = source.read_bytes()
    try:
        graph = onnx.load_model_from_string(contents).graph
    except Exception as error:  # Protocol Buffers' own.
        raise FormatError(f"{source} is no ONNX file: {error}") from None
    if not any(node.op_type == "SparseConvolution" for node in graph.node):
        raise FormatError(f"{source} has no SparseConvolution node")
    if any(map(onnx.external_data_helper.uses_external_data, graph.initializer)):
        raise UnsupportedError(f"{source} keeps its weights in another file")
    return graph


def _order(graph: onnx.GraphProto, given: str | None) -> str:
    scatters = (_attributes(node) for node in graph.node if node.op_type == "ScatterDense")
    orders = {given, *(scatter.get("format") for scatter in scatters)} - {None}
    if not orders:
        raise FormatError("no ScatterDense node says the order of the axes: give --order")
    if orders not in ({"zyx"}, {"xyz"}):
        named = " and ".join(sorted(map(str, orders)))
        raise FormatError(f"the order of the axes must be either zyx or xyz, but is {named}")
    return str(orders.pop())


def _input(graph: onnx.GraphProto, translator: _Translator, options: Options) -> dict[str, Any]:
    first = _attributes(next(node for node in graph.node if node.op_type == "SparseConvolution"))
    if "input_spatial_shape" not in first:
        raise FormatError("the first convolution has no input_spatial_shape")
    shape = translator.zyx(first["input_spatial_shape"])
    sizes = list(options.voxel_size) * (3 if len(options.voxel_size) == 1 else 1)
    depth, *plane = grid_shape(sizes, options.range)[::-1]
    if shape not in ([depth, *plane], [depth + 1, *plane]):  # Detectors add a layer on top.
        raise FormatError(
            f"--voxel-size and --range make the grid {[depth, *plane]} as (z, y, x), but the "
            f"graph is for {shape}"
        )
    channels = translator.weights["conv0.weight"].shape[3]
    fields = options.fields or _FIELDS.get(channels, [])
    if len(fields) != channels:
        raise FormatError(f"the graph takes {channels} channels: name them with --fields")
    limits = {"max_points": options.max_points, "max_voxels": options.max_voxels}
    return {
        "fields": fields,
        "voxel_size": sizes,
        "range": options.range,
        "spatial_shape": shape,
        **{name: limit for name, limit in limits.items() if limit is not None},
    }


def _notes(graph: onnx.GraphProto, outputs: dict[str, _Value]) -> list[str]:
    notes = []
    if any(_attributes(node).get("precision") == "int8" for node in graph.node):
        notes.append("the graph's int8 layers will run on their unquantized weights")
    for name, value in outputs.items():
        if len(value.axes) == 5:
            notes.append(f"the output {name} stays sparse, with the coordinates (batch, z, y, x)")
        elif value.axes not in ((), ("n", "cz", "y", "x")):
            notes.append(
                f"the graph indexes its output {name} as [{', '.join(value.axes)}]; the model "
                "gives a row for each (batch, y, x)"
            )
    return [f"note: {note}" for note in notes]


def convert_onnx(source: Path, destination: Path, options: Options) -> list[str]:
    """Writes the description and the weights beside it, once the library has loaded both."""
    graph = _read(source)
    translator = _Translator(graph, _order(graph, options.order), options.leaky_slope)
    for node in graph.node:
        translator.translate(node)
    outputs = {}
    for output in graph.output:
        if output.name not in translator.values:
            raise FormatError(f"no node makes the output {output.name!r}")
        name = output.name if len(graph.output) > 1 else "features"
        outputs[name] = translator.values[output.name]
    description = to_text(
        {
            "format": "voxlace-model",
            "version": 1,
            "layout": "spconv1",
            "input": _input(graph, translator, options),
            "layers": translator.layers,
            "outputs": {name: value.label for name, value in outputs.items()},
        }
    ).encode()
    with tempfile.TemporaryDirectory() as folder:
        trial = Path(folder, "description.json")
        trial.write_bytes(description)
        parameters = Model(trial, translator.weights, threads=1).parameters
    weights = destination.with_suffix(".safetensors")
    check_writable(weights, destination)
    write_file(weights, safetensors.numpy.save(translator.weights))
    write_file(destination, description)
    return [f"wrote {destination} and {weights}: {parameters} parameters", *_notes(graph, outputs)]

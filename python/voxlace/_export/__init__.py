"""Turns a PyTorch module into the two files that the C library loads."""

import contextlib
import itertools
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from voxlace import _abi
from voxlace._arguments import PathName, check_writable, text
from voxlace._description import Json, to_text
from voxlace._model import Model
from voxlace.errors import ArgumentError, FileError, UnsupportedError

from .example import Example
from .recording import Recording


def export(
    module: torch.nn.Module,
    example_input: object,
    path: PathName,
    *,
    input: Mapping[str, object] | None = None,
    classes: Sequence[str] | None = None,
    tolerance: float = 1e-4,
) -> tuple[Path, Path]:
    """Writes PATH.json and PATH.safetensors, and returns those two paths.

    The module is recorded in evaluation mode, on the example and on a variation of it. Nothing is
    written unless both runs make the same model, and the library gives the module's results.

    Args:
        example_input: a SparseTensor, TensorField or SparseConvTensor. Or the module's arguments,
            as a tuple or one dict, which hold one of those, or features and integer coordinates.
        input: how points become voxels, as in docs/model-format.md, such as
            `{"fields": ["x", "y", "z", "intensity"], "voxel_size": 0.05}`. By default a point is
            a position in voxels, followed by the features.
        classes: the names of a segmenter's classes.
        tolerance: of each output, as |library - module| / |module|.

    Raises:
        UnsupportedError: names the operation that the format cannot express, and where it is.
    """
    paths = _destinations(Path(path))
    with _evaluating(module):
        example = Example.of(example_input)
        first, second = Recording(module, example), Recording(module, example.varied())
    _check_alike(first, second)
    for name in first.listing.outputs:
        if not (first.has_rows(name) or second.has_rows(name)):
            raise ArgumentError(f'the example gives the output "{name}" no rows to check')
    cells = _cell_input(example)
    if input is not None:
        _check_channels(input, example.features.shape[1])
        if example.is_splatted:
            raise UnsupportedError(
                "the example comes from splat(), but a model's input puts each point in one voxel"
            )
    voxelization = {**example.input_defaults(), **(cells if input is None else input)}
    description = _describe(first, voxelization, classes)

    paths[0].parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".voxlace-", dir=paths[0].parent) as folder:
        drafts = [Path(folder, each.name) for each in paths]
        _write_weights(drafts[1], first.listing.weights)
        model = _load(drafts[0], description)
        if example.is_field:  # Its points are known only in units of a voxel.
            model = _load(drafts[0], _describe(first, cells, classes))
            drafts[0].write_text(to_text(description), "utf-8")
        first.check(model, tolerance)
        second.check(model, tolerance)
        for draft, destination in zip(drafts[::-1], paths[::-1], strict=True):
            os.replace(draft, destination)
    return paths


def _destinations(path: Path) -> tuple[Path, Path]:
    stem = path.with_suffix("") if path.suffix in (".json", ".safetensors") else path
    paths = Path(f"{stem}.json"), Path(f"{stem}.safetensors")
    for each in (path, *paths):
        if each.is_dir():
            raise FileError(f"{each} is a folder: give the path of the model, such as out/net.json")
    check_writable(*paths)
    return paths


@contextlib.contextmanager
def _evaluating(module: torch.nn.Module) -> Iterator[None]:
    modes = {each: each.training for each in module.modules()}
    try:
        module.eval()
        # Tensors that are made in inference mode do not count their writes.
        with torch.inference_mode(False), torch.no_grad():
            yield
    finally:
        for each, training in modes.items():
            each.training = training


def _check_alike(first: Recording, second: Recording) -> None:
    def steps(recording: Recording) -> list[object]:
        return [recording.input_keys, *recording.listing.layers, recording.listing.outputs]

    for a, b in itertools.zip_longest(steps(first), steps(second)):
        if a != b:
            raise UnsupportedError(
                f"the module's layers depend on its input: the example gives {a}, but a part of "
                f"it gives {b}"
            )


def _cell_input(example: Example) -> Json:
    dims, channels = example.coords.shape[1] - 1, example.features.shape[1]
    axes = list("xyz"[:dims]) if dims <= 3 else [f"x{axis + 1}" for axis in range(dims)]
    features = [f"feature{channel}" for channel in range(channels)]
    return {"fields": axes + features, "voxel_size": [1] * dims, "features": features}


def _check_channels(input: Mapping[str, Any], channels: int) -> None:
    names = input.get("features") or input.get("fields")
    if names and isinstance(names[0], str) and len(names) != channels:
        raise ArgumentError(
            f"the input makes the {len(names)} channels {list(names)}, but the example has "
            f'{channels}: list them as the input\'s "features"'
        )


def _describe(
    recording: Recording, input: Mapping[str, object], classes: Sequence[str] | None
) -> Json:
    for key, recorded in recording.input_keys.items():
        if key in input and to_text({key: input[key]}) != to_text({key: recorded}):
            raise ArgumentError(f"the input's {key} is {input[key]}, but the module has {recorded}")
    return {
        "format": "voxlace-model",
        "version": 1,
        "layout": recording.layout,
        "input": {**input, **recording.input_keys},
        **({"classes": list(classes)} if classes else {}),
        "layers": recording.listing.layers,
        "outputs": recording.listing.outputs,
    }


def _write_weights(path: Path, weights: Mapping[str, torch.Tensor]) -> None:
    tensors = [
        _abi.Tensor(text(name), _abi.Dtype.F32, each.ndim, tuple(each.shape), each.data_ptr())
        for name, each in weights.items()
    ]
    array = (_abi.Tensor * len(tensors))(*tensors)
    _abi.lib.vlx_tensor_file_write(text(path), array, len(array), None, 0)


def _load(path: Path, description: Json) -> Model:
    path.write_text(to_text(description), "utf-8")
    return Model(path, threads=torch.get_num_threads())

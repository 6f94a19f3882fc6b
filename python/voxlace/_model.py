"""Loads a network with its weights, and runs it."""

import contextlib
import dataclasses
import functools
import json
import math
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from voxlace import _abi, _context
from voxlace._abi import lib
from voxlace._arguments import (
    DTYPES,
    PathName,
    PointsView,
    choice,
    floats,
    int32,
    ints,
    matrix,
    set_origin,
    text,
)
from voxlace._clouds import FieldMap, open_cloud
from voxlace._result import Result, copy_result
from voxlace.errors import ArgumentError, FileError, FormatError, NotFoundError

Scan: TypeAlias = ArrayLike | PathName
_Weights: TypeAlias = Path | dict[str, NDArray[Any]] | None


def bundled_models() -> dict[str, Path]:
    """The descriptions that come with the package, by name."""
    package = Path(__file__).parent
    folder = package / "models" if (package / "models").is_dir() else package.parents[1] / "models"
    return {path.stem: path for path in sorted(folder.glob("*.json"))}


def _find_description(description: PathName) -> Path:
    path = Path(description)
    if path.is_file() or path.suffix or len(path.parts) != 1:
        return path.absolute()
    bundled = bundled_models()
    if path.name not in bundled:
        raise FileError(f"{path} is neither a file nor one of {', '.join(bundled)}")
    return bundled[path.name]


def _find_weights(weights: PathName | Mapping[str, ArrayLike] | None, beside: Path) -> _Weights:
    if isinstance(weights, Mapping):
        return {name: np.require(values, None, ["C", "A"]) for name, values in weights.items()}
    if weights is not None:
        return Path(weights).absolute()
    path = beside.with_suffix(".safetensors")
    if beside.exists() and not path.exists():
        raise FileError(f"there is no {path}: give `weights`, or `random_weights=True`")
    return path


def _tensor(name: str, array: NDArray[Any]) -> _abi.Tensor:
    if array.dtype not in DTYPES or array.ndim > _abi.MAX_RANK:
        raise ArgumentError(f"the weight {name} has {array.ndim} axes of {array.dtype}")
    return _abi.Tensor(text(name), DTYPES[array.dtype], array.ndim, array.shape, array.ctypes.data)


def _source(weights: _Weights, prefix: str, seed: int) -> _abi.Weights:
    source = _abi.Weights(random=weights is None, seed=seed, prefix=text(prefix))
    if isinstance(weights, Path):
        source.path = text(weights)
    elif weights is not None:
        source.tensors = (_abi.Tensor * len(weights))(*map(_tensor, weights, weights.values()))
        source.tensor_count = len(weights)
    return source


def _other_field_counts(description: Path) -> list[int]:
    lists = json.loads(description.read_bytes())["input"]["fields"]
    return [len(names) for names in lists[1:] if isinstance(names, list)]


class Model:
    """A network with its weights. Threads may share one, and it can be pickled.

    Args:
        description: a JSON file, or a name from `bundled_models()`.
        weights: a safetensors file, or arrays by name. Default: the description's path with the
            suffix `.safetensors`.
        prefix: goes before every tensor's name, such as "backbone_3d.".
        random_weights: take values from `seed`, for timing and tests.
        fields: where the description offers several lists of point fields, takes the longest of
            at most so many. Default: the first that the weights fit.
        per_point: give a row for each input point, from the cell that holds it or, for "linear",
            interpolated.
        threads: default: OMP_NUM_THREADS, or else the processors that the process may use.
        device: "cpu", "cuda" or "cuda:N". Arrays stay in the host's memory.
        precision: of the products in convolutions: "f32", "bf16" or, on a GPU, "tf32" or "f16".
    """

    def __init__(
        self,
        description: PathName,
        weights: PathName | Mapping[str, ArrayLike] | None = None,
        *,
        prefix: str = "",
        random_weights: bool = False,
        seed: int = 0,
        fields: int | None = None,
        per_point: bool | str = False,
        threads: int | None = None,
        device: str = "cpu",
        precision: str = "f32",
    ) -> None:
        if random_weights and weights is not None:
            raise ArgumentError("give `weights` or `random_weights`, not both")
        path = _find_description(description)
        found = None if random_weights else _find_weights(weights, path)
        self._context = _context.create(threads, device, precision)
        self._model = self._create(path, _source(found, prefix, seed), fields, per_point)
        self._idle_runners: list[_abi.Handle] = []
        self._reload = functools.partial(
            Model,
            # Another machine has its bundled models in another folder.
            path.stem if bundled_models().get(path.stem) == path else path,
            None if weights is None else found,
            prefix=prefix,
            random_weights=random_weights,
            seed=seed,
            fields=fields,
            per_point=per_point,
            threads=threads,
            device=device,
            precision=precision,
        )

        info = lib.vlx_model_describe(self._model).contents
        self._dims: int = info.input.contents.voxelizer.dims
        self.fields = tuple(name.decode() for name in info.input[0].fields[: info.field_count])
        self.classes = tuple(info.class_names[i].decode() for i in range(info.class_count))
        self.detects: bool = info.detects
        self.parameters: int = info.parameters
        # A processor without instructions for bfloat16 runs float32.
        self.precision = _abi.Precision(lib.vlx_context_precision(self._context)).name.lower()

    def _create(
        self, path: Path, source: _abi.Weights, fields: int | None, per_point: bool | str
    ) -> _abi.Handle:
        def describe(count: int) -> _abi.Handle:
            arguments = (self._context, text(path), int32(count, "fields"))
            builder = _abi.Handle(
                lib.vlx_builder_load, lib.vlx_builder_destroy, *arguments, owner=self._context
            )
            if per_point:
                sampling = "cell" if per_point is True else per_point
                lib.vlx_builder_per_point(builder, choice(_abi.Sampling, sampling, "per_point"))
            return builder

        def create(builder: _abi.Handle) -> _abi.Handle:
            return _abi.Handle(
                lib.vlx_model_create, lib.vlx_model_destroy, builder, source, owner=self._context
            )

        first = describe(fields or 0)
        try:
            return create(first)
        except (FormatError, NotFoundError):
            for count in [] if fields else _other_field_counts(path):
                with contextlib.suppress(FormatError, NotFoundError):
                    return create(describe(count))
            raise

    def __reduce__(self) -> tuple[Callable[[], "Model"], tuple[()]]:
        return self._reload, ()

    def __repr__(self) -> str:
        return f"<voxlace.Model {self._reload.args[0]}, {self.parameters} parameters>"

    def run(
        self,
        scan: Scan,
        *,
        origin: ArrayLike | None = None,
        field_map: FieldMap = None,
        memory_limit: int | None = None,
        labels_only: bool = False,
    ) -> Result:
        """Runs a matrix [points, fields] of any numeric type, or a point-cloud file.

        In a matrix the model's `fields` come first, and further columns are not read; a `.bin` file
        has exactly the model's; other files give them by name, or as `field_map` says. `origin` is
        subtracted from the positions in double precision; a scan gets one if it needs one.

        With `memory_limit`, in bytes, it works in tiles and gives the same bits. The limit covers
        the work and the result, but not the scan, the model or the result's copy into NumPy.
        `labels_only` keeps each row's highest channel in place of its features.
        """
        if memory_limit is None and not labels_only:
            return self.run_batch([scan], origins=[origin], field_map=field_map)
        if memory_limit is not None and not 1 <= memory_limit < math.inf:
            raise ArgumentError(f"memory_limit is {memory_limit}; it is a positive count of bytes")
        points, _owner = self._open(scan, origin, field_map)
        limit = sys.maxsize if memory_limit is None else min(int(memory_limit), sys.maxsize)
        options = _abi.TilingOptions(memory_limit=limit, labels_only=labels_only)
        handle = _abi.Handle(
            lib.vlx_run_tiled,
            lib.vlx_tiled_result_destroy,
            self._model,
            points,
            options,
            owner=self._model,
        )
        tiled = _abi.TiledResult.from_address(handle.address)
        result = copy_result(tiled.result, self.detects, tiled.labels)
        return dataclasses.replace(result, origins=np.array([points.origin[: self._dims]]))

    def run_batch(
        self,
        scans: Iterable[Scan],
        *,
        origins: Sequence[ArrayLike | None] | None = None,
        field_map: FieldMap = None,
    ) -> Result:
        """Runs scans as one frame. Scan i has batch index i, and the bits that it gives alone."""
        if isinstance(scans, str):
            raise ArgumentError("run_batch takes a list of scans, and run takes one")
        listed = list(scans)
        given = [None] * len(listed) if origins is None else origins
        if len(given) != len(listed):
            raise ArgumentError(f"{len(given)} origins for {len(listed)} scans")
        opened = [self._open(*pair, field_map) for pair in zip(listed, given, strict=True)]
        views = (_abi.Points * len(opened))(*(points for points, _ in opened))
        result = self._run(lib.vlx_runner_run_batch, views, len(views))
        used = np.array([view.origin[: self._dims] for view in views]).reshape(-1, self._dims)
        return dataclasses.replace(result, origins=used)

    def run_voxels(self, coords: ArrayLike, features: ArrayLike) -> Result:
        """Runs distinct `coords` [rows, 1 + dims], batch first, and their `features`."""
        cells = ints(coords, "coords", None, 1 + self._dims)
        values = floats(features, "features", len(cells), None)
        return self._run(lib.vlx_runner_run_voxels, cells.ctypes.data, matrix(values))

    def _open(
        self, scan: Scan, origin: ArrayLike | None, field_map: FieldMap
    ) -> tuple[_abi.Points, object]:
        """A view of the scan, and what keeps it valid."""
        owner: object
        if isinstance(scan, str | os.PathLike):
            owner = cloud = open_cloud(self._context, scan, self.fields, field_map)
            points, name = lib.vlx_cloud_points(cloud), str(scan)
        elif field_map:
            raise ArgumentError("`field_map` is for files, not for arrays")
        else:
            owner = view = PointsView(scan)
            points, name = view.points, "the scan"
        set_origin(points, origin, self._dims)
        if origin is None:
            lib.vlx_points_choose_origin(
                points, lib.vlx_model_describe(self._model)[0].input[0].voxelizer
            )
            if any(points.origin):
                warnings.warn(
                    f"{name}: cells and boxes count from {points.origin[: self._dims]}; see the "
                    "result's origins and absolute_boxes(), or pass an origin",
                    stacklevel=2,
                )
        return points, owner

    def _run(self, function: Callable[..., None], *arguments: object) -> Result:
        # A list's pop and append are atomic. Unlike a lock, the list also survives a fork.
        try:
            runner = self._idle_runners.pop()
        except IndexError:
            runner = _abi.Handle(
                lib.vlx_runner_create, lib.vlx_runner_destroy, self._model, None, owner=self._model
            )
        try:
            result = _abi.Result()
            function(runner, *arguments, result)
            return copy_result(result, self.detects)
        finally:
            self._idle_runners.append(runner)

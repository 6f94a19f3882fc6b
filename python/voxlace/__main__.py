"""`python -m voxlace convert`: other libraries' files as voxlace's."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from voxlace.errors import Error

_ONNX_OPTIONS = (
    "voxel_size",
    "range",
    "fields",
    "max_points",
    "max_voxels",
    "order",
    "leaky_slope",
)


def _add_convert_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, help="a PyTorch checkpoint, or a .onnx file")
    parser.add_argument(
        "destination",
        type=Path,
        help="WEIGHTS.safetensors for a checkpoint; MODEL.json for ONNX, with weights beside it",
    )
    parser.add_argument_group("checkpoints").add_argument(
        "--key", help="which of several sets of weights, such as state_dict or model.ema; . for all"
    )
    onnx = parser.add_argument_group("ONNX", "The file does not say how points become voxels.")
    onnx.add_argument("--voxel-size", type=float, nargs="+", metavar="S", help="x y z, or one")
    onnx.add_argument("--range", type=float, nargs=6, metavar="R", help="the minima, the maxima")
    onnx.add_argument("--max-points", type=int, metavar="N", help="per voxel; default: no limit")
    onnx.add_argument("--max-voxels", type=int, metavar="N", help="per scan; default: no limit")
    onnx.add_argument("--fields", nargs="+", metavar="NAME", help="default: x y z intensity time")
    onnx.add_argument("--order", choices=["zyx", "xyz"], help="if no ScatterDense node says it")
    onnx.add_argument("--leaky-slope", type=float, metavar="S", help="if it has a LeakyReLU")


def _convert(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> list[str]:
    source, destination = arguments.source, arguments.destination
    is_onnx = source.suffix.lower() == ".onnx"
    suffix = ".json" if is_onnx else ".safetensors"
    if destination.suffix != suffix:
        parser.error(f"the destination's name must end in {suffix}")
    if destination.resolve() == source.resolve():
        parser.error("the destination is the source")
    for name in ("key",) if is_onnx else _ONNX_OPTIONS:
        if getattr(arguments, name) is not None:
            parser.error(f"--{name.replace('_', '-')} is not for a file such as {source}")
    if is_onnx and not (arguments.voxel_size and arguments.range):
        parser.error("an ONNX file does not hold its grid: give --voxel-size and --range")

    try:
        if is_onnx:
            from voxlace._convert.nvidia_onnx import Options, convert_onnx
        else:
            from voxlace._convert.checkpoint import convert_checkpoint
    except ModuleNotFoundError as error:
        packages = "onnx safetensors" if is_onnx else "torch safetensors"
        raise Error(f"{error.name} is missing: pip install {packages}") from None
    if is_onnx:
        options = Options(**{name: getattr(arguments, name) for name in _ONNX_OPTIONS})
        return convert_onnx(source, destination, options)
    return convert_checkpoint(source, destination, arguments.key)


def main(command_line: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m voxlace")
    about = "Turn a PyTorch checkpoint into safetensors, or NVIDIA's sparse ONNX into a model."
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    convert = commands.add_parser("convert", help=about, description=about)
    _add_convert_arguments(convert)
    try:
        print(*_convert(convert, parser.parse_args(command_line)), sep="\n")
    except (Error, OSError) as error:
        print(f"voxlace: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())

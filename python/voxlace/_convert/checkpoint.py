"""PyTorch checkpoints to safetensors, without running any of their code."""

import re
import warnings
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from voxlace._convert import write_file
from voxlace.errors import FormatError

_MAX_DEPTH = 16
_MAX_STAND_INS = 64
_WRAPPER_PREFIXES = ("module.", "_orig_mod.")  # Of DataParallel, and of torch.compile.


class _Inert:
    """Stands for a class or function that the file names, such as a configuration's."""

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


class _InertMapping:
    """The same for a kind of dictionary. PyTorch fills only the plain kinds."""

    def __new__(cls, *arguments: object) -> Any:
        return OrderedDict()


def _load(path: Path) -> object:
    """PyTorch names one unknown class at a time, and each gets a stand-in for the next try."""
    stand_ins: list[Any] = []
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of pickle protocols, and of TorchScript.
        while True:
            try:
                file.seek(0)
                with torch.serialization.safe_globals(stand_ins):
                    return torch.load(file, map_location="cpu", weights_only=True)
            except Exception as error:  # A damaged pickle can raise almost anything.
                # PyTorch wraps the cause in advice to run the file's code.
                cause = re.split(r"\. |\n", str(error.__context__ or error).strip())[0]
                unknown = re.search(r"GLOBAL (\S+) was not an allowed", cause)
                if not unknown or len(stand_ins) == _MAX_STAND_INS:
                    raise FormatError(
                        f"{path} is no checkpoint that can be read without running its code: "
                        f"{cause or type(error).__name__}"
                    ) from error
                name = unknown[1] if "." in unknown[1] else f"builtins.{unknown[1]}"
                stand_ins.append((_InertMapping if name.lower().endswith("dict") else _Inert, name))


def _dictionaries(
    node: object, path: tuple[str, ...], seen: set[int]
) -> Iterator[tuple[tuple[str, ...], Mapping[Any, Any]]]:
    """Each dictionary once, but for an optimizer's state."""
    if not isinstance(node, Mapping) or "param_groups" in node or id(node) in seen:
        return
    if len(path) > _MAX_DEPTH:
        raise FormatError(f"the checkpoint is nested more than {_MAX_DEPTH} deep")
    seen.add(id(node))
    yield path, node
    for key, value in node.items():
        yield from _dictionaries(value, (*path, str(key)), seen)


def _find_state(
    found: dict[tuple[str, ...], Mapping[Any, Any]], key: str | None
) -> tuple[str, ...]:
    """The path of the one innermost dictionary of tensors, or that which `key` names."""
    holders = [
        path
        for path, node in found.items()
        if any(isinstance(value, torch.Tensor) and value.ndim for value in node.values())
    ]
    outer = {path[:length] for path in holders for length in range(len(path))}
    states = [path for path in holders if path not in outer]
    if not states:
        raise FormatError("the checkpoint holds no dictionary of tensors; save a `state_dict()`")
    choices = ", ".join(".".join(path) or "." for path in states)
    if key is None:
        if len(states) > 1:
            raise FormatError(
                f"the checkpoint holds several sets of weights: {choices}. Choose one with --key, "
                "or keep all under those names with `--key .`"
            )
        return states[0]
    for path in (*states, *outer):
        if ".".join(path) == key.strip("."):
            return path
    raise FormatError(f"the checkpoint has no weights under {key!r}; it has them under {choices}")


def _unwrapped(tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    for prefix in _WRAPPER_PREFIXES:
        if tensors and all(name.startswith(prefix) for name in tensors):
            return _unwrapped({name.removeprefix(prefix): v for name, v in tensors.items()})
    return tensors


def convert_checkpoint(source: Path, destination: Path, key: str | None) -> list[str]:
    """Writes the weights, and returns lines that say what was written."""
    found = dict(_dictionaries(_load(source), (), set()))
    root = _find_state(found, key)
    tensors: dict[str, torch.Tensor] = {}
    for path, node in found.items():
        if path[: len(root)] != root:
            continue
        own = {str(name): value for name, value in node.items() if isinstance(value, torch.Tensor)}
        for own_name, tensor in _unwrapped(own).items():
            name = ".".join((*path[len(root) :], own_name))
            if name in tensors:
                raise FormatError(f"two tensors would have the name {name}")
            if tensor.layout != torch.strided or tensor.is_quantized or tensor.is_meta:
                raise FormatError(f"the tensor {name} is sparse, quantized or without values")
            # Tied weights share memory, which safetensors refuses.
            tensors[name] = tensor.detach().clone(memory_format=torch.contiguous_format)
    write_file(destination, safetensors.torch.save(tensors))
    origin = f" from under {'.'.join(root)}" if root else ""
    return [f"wrote {destination}: {len(tensors)} tensors{origin}"]

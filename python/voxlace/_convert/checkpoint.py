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


class _InertList:
    def __new__(cls, *arguments: object) -> Any:
        return []


def _stand_in(stand_ins: list[tuple[type, str]], cause: str) -> bool:
    """Adds the stand-in whose absence is the `cause`, or makes one a container, if that helps."""
    unknown = re.search(r"GLOBAL (\S+) was not an allowed", cause)
    if unknown and len(stand_ins) < _MAX_STAND_INS:
        name = unknown[1] if "." in unknown[1] else f"builtins.{unknown[1]}"
        stand_ins.append((type(f"_Inert{len(stand_ins)}", (_Inert,), {}), name))
        return True
    for index, (kind, name) in enumerate(stand_ins):
        if issubclass(kind, _Inert) and f"{kind.__name__}'" in cause:
            stand_ins[index] = _InertList if "lists" in cause else _InertMapping, name
            return True
    return False


def _load(path: Path) -> object:
    """PyTorch names one unknown class at a time, and each gets a stand-in for the next try."""
    stand_ins: list[tuple[type, str]] = []
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of pickle protocols, and of TorchScript.
        while True:
            try:
                file.seek(0)
                with torch.serialization.safe_globals([*stand_ins]):
                    return torch.load(file, map_location="cpu", weights_only=True)
            except Exception as error:  # A damaged pickle can raise almost anything.
                # PyTorch wraps the cause in advice to run the file's code.
                cause = re.split(r"\. |\n", str(error.__context__ or error).strip())[0]
                if not _stand_in(stand_ins, cause):
                    raise FormatError(
                        f"{path} is no checkpoint that can be read without running its code: "
                        f"{cause or type(error).__name__}"
                    ) from error


def _dictionaries(
    node: object, path: tuple[str, ...], seen: set[int]
) -> Iterator[tuple[tuple[str, ...], Mapping[Any, Any]]]:
    """Each dictionary once, but for an optimizer's state."""
    if not isinstance(node, Mapping | list | tuple) or id(node) in seen:
        return
    if isinstance(node, Mapping) and "param_groups" in node:
        return
    if len(path) > _MAX_DEPTH:
        raise FormatError(f"the checkpoint is nested more than {_MAX_DEPTH} deep")
    seen.add(id(node))
    if isinstance(node, Mapping):
        yield path, node
    for key, value in node.items() if isinstance(node, Mapping) else enumerate(node):
        yield from _dictionaries(value, (*path, str(key)), seen)


def _is_weight_name(name: object) -> bool:
    return "." in str(name) or name in ("weight", "kernel", "bias")


def _find_state(
    found: dict[tuple[str, ...], Mapping[Any, Any]], key: str | None
) -> tuple[str, ...]:
    """The path of the one set of weights, or that which `key` names.

    Tensors that lie beside another dictionary of them, such as a generator's state, count as
    weights only if they are named like some.
    """
    holders = [
        path
        for path, node in found.items()
        if any(isinstance(value, torch.Tensor) and value.ndim for value in node.values())
    ]
    outer = {path[:length] for path in holders for length in range(len(path))}
    states = [
        path
        for path in holders
        if path not in outer
        or any(_is_weight_name(name) and torch.is_tensor(v) for name, v in found[path].items())
    ]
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
    unread: list[str] = []
    for path, node in found.items():
        if path[: len(root)] != root:
            continue
        own = {str(name): value for name, value in node.items() if isinstance(value, torch.Tensor)}
        unread += [str(k) for k, v in node.items() if _is_weight_name(k) and isinstance(v, _Inert)]
        for own_name, tensor in _unwrapped(own).items():
            name = ".".join((*path[len(root) :], own_name))
            if name in tensors or name == "__metadata__":
                raise FormatError(f"two entries would have the name {name}")
            if tensor.is_complex():
                raise FormatError(f"the tensor {name} is complex")
            if tensor.layout != torch.strided or tensor.is_quantized or tensor.is_meta:
                raise FormatError(f"the tensor {name} is sparse, quantized or without values")
            # Tied weights share memory, which safetensors refuses.
            tensors[name] = tensor.detach().clone(memory_format=torch.contiguous_format)
    write_file(destination, safetensors.torch.save(tensors))
    origin = f" from under {'.'.join(root)}" if root else ""
    lines = [f"wrote {destination}: {len(tensors)} tensors{origin}"]
    return lines + [f"left out {name}, which is no PyTorch tensor" for name in unread]

"""What a call on tensors needs when it has no coordinate manager."""

import threading

import torch

from voxlace import _abi
from voxlace._abi import lib
from voxlace._arguments import int32
from voxlace._torch.engine import cuda_options
from voxlace._torch.tensors import refuse_tracing
from voxlace.errors import ArgumentError, UnsupportedError

_local = threading.local()


def context_for(device: torch.device) -> _abi.Handle:
    """For PyTorch's thread count or current stream. A thread has its own, and so needs no lock."""
    if device.type == "cpu":
        options = _abi.ContextOptions(threads=min(torch.get_num_threads(), _abi.MAX_THREADS))
    elif device.type == "cuda":
        options = cuda_options(device.index, torch.cuda.current_stream(device).cuda_stream)
    else:
        raise UnsupportedError(f"voxlace runs on the CPU and on CUDA, and not on {device.type}")
    contexts: dict[bytes, _abi.Handle] = vars(_local).setdefault("contexts", {})
    key = bytes(options)
    if key not in contexts:
        contexts[key] = _abi.Handle(lib.vlx_context_create, lib.vlx_context_destroy, options)
    return contexts[key]


def dense_rows(tensor: torch.Tensor, what: str, columns: int | None = None) -> torch.Tensor:
    """A contiguous float32 matrix, apart from autograd."""
    refuse_tracing()
    if tensor.ndim != 2 or columns not in (None, tensor.shape[1]):
        shape = list(tensor.shape)
        raise ArgumentError(f"{what} has the shape {shape}; it must be [N, {columns or 'C'}]")
    int32(max(tensor.shape), f"an extent of {what}")
    return tensor.detach().float().contiguous()


def check_one_device(a: torch.Tensor, b: torch.Tensor) -> None:
    if a.device != b.device:
        raise ArgumentError(f"the tensors are on {a.device} and on {b.device}")

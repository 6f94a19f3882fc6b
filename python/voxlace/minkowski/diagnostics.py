"""Facts about the installation."""

import platform

import torch

from voxlace import _torch as core
from voxlace._abi import lib
from voxlace.errors import Error


def is_cuda_available() -> bool:
    """Whether PyTorch sees a GPU and the library was built for it."""
    if not torch.cuda.is_available():
        return False
    try:
        core.Manager(torch.device("cuda"))
    except Error:
        return False
    return True


def cuda_version() -> int:
    """PyTorch's, as 1000 major + 10 minor; -1 without a GPU."""
    if not is_cuda_available() or torch.version.cuda is None:
        return -1
    major, minor = torch.version.cuda.split(".")[:2]
    return 1000 * int(major) + 10 * int(minor)


cudart_version = cuda_version


def get_gpu_memory_info() -> tuple[int, int]:
    """Free and total bytes."""
    return torch.cuda.mem_get_info() if is_cuda_available() else (0, 0)


def print_diagnostics() -> None:
    print(f"voxlace {lib.vlx_version().decode()}, with MinkowskiEngine's interface")
    print(f"{platform.platform()}, Python {platform.python_version()}")
    print(f"PyTorch {torch.__version__}, {torch.get_num_threads()} threads")
    print(f"CUDA available: {is_cuda_available()}")

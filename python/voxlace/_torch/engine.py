"""A context for each device and thread count, and the idle managers that wait for its frames."""

import contextlib
import functools
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager

import torch

from voxlace import _abi
from voxlace._abi import lib
from voxlace.errors import UnsupportedError

from . import memory

_IDLE_MANAGERS = 4


class Engine:
    def __init__(self, device: torch.device, options: _abi.ContextOptions) -> None:
        self.device = device
        self._context = _abi.Handle(lib.vlx_context_create, lib.vlx_context_destroy, options)
        self.idle: deque[_abi.Handle] = deque(maxlen=_IDLE_MANAGERS)

    def take_manager(self) -> _abi.Handle:
        try:
            return self.idle.pop()
        except IndexError:
            create, destroy = lib.vlx_manager_create, lib.vlx_manager_destroy
            return _abi.Handle(create, destroy, self._context, None, owner=self._context)

    def recycle(self, manager: _abi.Handle) -> None:
        lib.vlx_manager_reset(manager)
        self.idle.append(manager)

    def in_order(self) -> AbstractContextManager[None]:
        """Puts the library's work in order with PyTorch's."""
        return contextlib.nullcontext()


def _allocate(user: int | None, size: int, stream: int | None) -> int | None:
    try:
        address: int = torch.cuda.caching_allocator_alloc(size, user or 0, stream or 0)
    except torch.OutOfMemoryError:
        return None
    return address


def _release(user: int | None, address: int | None, stream: int | None) -> None:
    torch.cuda.caching_allocator_delete(address)  # type: ignore[no-untyped-call]


_CALLBACKS = _abi.DeviceAllocate(_allocate), _abi.DeviceRelease(_release)


def cuda_options(index: int, stream: int) -> _abi.ContextOptions:
    allocator = _abi.DeviceAllocator(*_CALLBACKS, user=index)
    return _abi.ContextOptions(
        device=_abi.Device.CUDA, device_index=index, stream=stream, device_allocator=allocator
    )


class CudaEngine(Engine):
    """Works on one stream. A call from another stream is fenced in on both sides."""

    def __init__(self, stream: torch.cuda.Stream) -> None:
        super().__init__(stream.device, cuda_options(stream.device.index, stream.cuda_stream))
        self._stream = stream

    @contextlib.contextmanager
    def in_order(self) -> Iterator[None]:
        current = torch.cuda.current_stream(self.device)
        if current == self._stream:
            yield
            return
        self._stream.wait_stream(current)
        try:
            yield
        finally:
            current.wait_stream(self._stream)


engines: list[Engine] = []


@functools.cache
def _engine(place: int | torch.cuda.Stream) -> Engine:
    if isinstance(place, int):
        engine = Engine(torch.device("cpu"), _abi.ContextOptions(threads=place))
    else:
        engine = CudaEngine(place)
    engines.append(engine)
    return engine


def current(device: torch.device) -> Engine:
    """The engine for PyTorch's present thread count or, on a GPU, its current stream."""
    if device.type == "cpu":
        return _engine(min(torch.get_num_threads(), _abi.MAX_THREADS))
    if device.type == "cuda":
        return _engine(torch.cuda.current_stream(device))
    raise UnsupportedError(f"voxlace runs on the CPU and on CUDA, and not on {device.type}")


def release_memory() -> None:
    """Frees the memory that is kept for the next frame."""
    memory.pool.release()
    for engine in engines:
        engine.idle.clear()

"""Results in recycled memory.

The C allocator hands large freed blocks back to the system, so every layer of every frame would
pay for page faults and zeroing. That costs as much as a narrow convolution.
"""

import math
import os
import threading
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import numpy.typing as npt
import torch

_SMALLEST = 1 << 15  # Floats. The C allocator recycles smaller blocks itself.
_ALIGNMENT = 16  # Floats.

Item = TypeVar("Item")
_Block = npt.NDArray[np.float32]


class _Pool:
    """Holds at most twice the most that was ever in use."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.returned: deque[_Block] = deque()  # Filled without the lock, by any thread.
        self.idle: list[_Block] = []  # The first is the likeliest to be in a cache.
        self.used = 0
        self.peak = 0

    def take(self, count: int) -> _Block:
        with self.lock:
            self._collect()
            sizes = [block.size for block in self.idle]
            fit = min((size for size in sizes if count <= size < 2 * count), default=0)
            block = self.idle.pop(sizes.index(fit)) if fit else self._allocate(count)
            self.used += block.size
            self.peak = max(self.peak, self.used)
            return block

    def _collect(self) -> None:
        while self.returned:
            self.idle.insert(0, self.returned.popleft())
            self.used -= self.idle[0].size

    def _allocate(self, count: int) -> _Block:
        count += count // 8  # The next frame may have a few more rows.
        held = self.used + count + sum(block.size for block in self.idle)
        while held > 2 * max(self.peak, self.used + count):
            held -= self.idle.pop().size
        block = np.empty(count + _ALIGNMENT, np.float32)
        first = -(block.ctypes.data // block.itemsize) % _ALIGNMENT
        return block[first : first + count]

    def release(self) -> None:
        with self.lock:
            self._collect()
            self.idle.clear()
            self.peak = self.used

    def after_fork(self) -> None:
        self.lock = threading.Lock()  # A thread that the child lacks may have held it.


pool = _Pool()
os.register_at_fork(after_in_child=pool.after_fork)


def when_gone(owner: object, action: Callable[[Item], None], item: Item) -> None:
    """Calls action(item) once `owner` is collected; but not at exit, when it may be in use."""
    weakref.finalize(owner, action, item).atexit = False  # type: ignore[misc]


def empty(shape: Sequence[int], device: torch.device) -> torch.Tensor:
    """An uninitialised float32 tensor."""
    count = math.prod(shape)
    if count < _SMALLEST or device.type != "cpu":
        return torch.empty(shape, dtype=torch.float32, device=device)
    block = pool.take(count)
    array = block[:count].reshape(shape)  # Lives exactly as long as the tensor's storage.
    when_gone(array, pool.returned.append, block)
    return torch.from_numpy(array)

"""What a failed call raises: an `Error` that is also the nearest of Python's own exceptions."""


class Error(Exception):
    """The base of the library's exceptions. The objects of a failed call stay usable."""


class ArgumentError(Error, ValueError):
    """The call breaks a rule of its documentation."""


class OutOfMemoryError(Error, MemoryError):
    """The allocator refused."""


class CapacityError(Error, RuntimeError):
    """A buffer or a fixed arena is too small."""


class RangeError(Error, ValueError):
    """A value leaves int32 or passes a stated limit."""


class NotFoundError(Error, LookupError):
    """There is no such key or tensor."""


class FileError(Error, OSError):
    """The operating system refused to read or write a file."""


class FormatError(Error, ValueError):
    """A file's contents are wrong."""


class UnsupportedError(Error, NotImplementedError):
    """This processor, build or version cannot do it."""


class DeviceError(Error, RuntimeError):
    """The GPU or its driver failed."""

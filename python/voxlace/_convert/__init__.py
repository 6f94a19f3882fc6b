"""Other libraries' files as voxlace's."""

from pathlib import Path

from voxlace._abi import lib
from voxlace._arguments import text


def write_file(path: Path, contents: bytes) -> None:
    """Writes a temporary file and renames it, so a failure leaves an older one as it was."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lib.vlx_file_write(text(path), contents, len(contents))

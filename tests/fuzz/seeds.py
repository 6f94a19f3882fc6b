"""The seeds that are not text. cloud.c says what their first line is."""

import random
import struct


def npy(descr: str, fortran_order: bool) -> bytes:
    header = str({"descr": descr, "fortran_order": fortran_order, "shape": (2, 3)}).encode()
    values = bytes(range(6 * int(descr[-1])))
    return b".npy\n\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + values


def las(minor: int, point_format: int, point_bytes: int) -> bytes:
    """Two points, each with a scaled extra field of two bytes."""
    extra = struct.pack("<2xBB32s76xd16xd48x", 3, 24, b"range", 0.5, 1)
    record = struct.pack("<2x16sHH32x", b"LASF_Spec", 4, len(extra)) + extra
    header = bytearray(b"LASF".ljust(375 if minor == 4 else 227, b"\0"))
    header[24:26] = 1, minor
    start = len(header) + len(record)
    struct.pack_into("<HIIBH", header, 94, len(header), start, 1, point_format, point_bytes + 2)
    struct.pack_into("<I", header, 247 if minor == 4 else 107, 2)
    struct.pack_into("<6d", header, 131, 0.01, 0.01, 0.01, 0, 6210000, 0)
    return b".las\n" + header + record + bytes(range(2 * (point_bytes + 2)))


def compressed_pcd() -> bytes:
    header = (
        b"FIELDS x y z _ rgb\nSIZE 4 4 4 1 4\nTYPE F F F U U\nPOINTS 2\nDATA binary_compressed\n"
    )
    lzf = b"\3abcd\xe0\x13\3"  # Four bytes, and 28 that repeat them.
    return b".pcd\n" + header + struct.pack("<II", len(lzf), 32) + lzf


def make(target: str) -> list[bytes]:
    if target == "cloud":
        return [npy("<f4", False), npy(">i2", True), las(2, 3, 34), las(4, 8, 38), compressed_pcd()]
    if target == "manager":
        return [random.Random(seed).randbytes(300) for seed in range(50)]
    return []

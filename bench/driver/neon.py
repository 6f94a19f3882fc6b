"""Without an Arm processor, NEON is judged by the instructions of the convolution's inner loop."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .sources import ProgramError, output_of
from .targets import Results

COMPILER, DISASSEMBLER = "aarch64-linux-gnu-gcc", "aarch64-linux-gnu-objdump"
FLAGS = "-std=c17 -O3 -fPIC -ffp-contract=off -fno-math-errno -fno-trapping-math -I. -Iinclude"
NAME = "neon/inner_loop"


def inner_loops(listing: str) -> Iterator[list[str]]:
    """The mnemonics of each loop that has no other branch inside it."""
    straight: list[tuple[int, str]] = []
    for address, mnemonic, operands in re.findall(r"^ *(\w+):\t(\S+)(.*)", listing, re.MULTILINE):
        straight.append((int(address, 16), mnemonic))
        if re.fullmatch(r"b|b\.\w+|[ct]bn?z|ret", mnemonic):
            target = re.search(r"(\w+) <", operands)
            if target and straight[0][0] <= (start := int(target[1], 16)) <= straight[-1][0]:
                yield [name for at, name in straight if at >= start]
            straight = []


class Neon:
    def __init__(self) -> None:
        self.names = [NAME]

    def measure(self, names: list[str], seconds: float) -> Results:
        if not (shutil.which(COMPILER) and shutil.which(DISASSEMBLER)):
            return {NAME: {"error": f"unsupported: {COMPILER} is not installed"}}
        with tempfile.TemporaryDirectory() as folder:
            compiled = Path(folder, "microkernel.o")
            source = "conv/cpu/microkernel.c"
            output_of(COMPILER, *FLAGS.split(), "-DVLX_TARGET_NEON", "-c", source, "-o", compiled)
            listing = output_of(DISASSEMBLER, "--disassemble", "--no-show-raw-insn", compiled)
        functions = re.findall(r"<accumulate\w*>:\n(.*?)(?:\n\n|\Z)", listing, re.DOTALL)
        loops = [loop for text in functions for loop in inner_loops(text) if "fmla" in loop]
        if not loops:
            raise ProgramError(f"no function accumulate* of {source} has a loop with fmla")
        # The full block, which does most of the work.
        loop = max(loops, key=lambda loop: (loop.count("fmla"), len(loop)))
        return {
            NAME: {"instructions": len(loop), "per_multiply_add": len(loop) / loop.count("fmla")}
        }

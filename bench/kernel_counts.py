#!/usr/bin/env python3
"""Prints registers, spills and instructions a row of the fused CUDA kernels, from their sm_90 machine code.

A kernel is a loop over tiles, in which each lane takes two rows, inside a loop that flushes the sums every so many
tiles. A row's count is that of both loops, each times its trips, over the rows that a lane takes meanwhile. Every
instruction in them counts, whether or not its branch is taken. Left out are the code that runs once for a warp, which
is shown beside it, and the subroutines for the rare operands of a division in double.

The kernels for any family hold the code of all families, of which a row runs a part, so they get no count.
"""

import argparse
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent / "kernels" / "cuda"
HEADLINE = ("float", 16, 4, "normal")


@dataclass(frozen=True)
class Kernel:
    real: str
    columns: int
    components: int
    families: str
    registers: int
    code: list[str]

    @property
    def key(self) -> tuple[str, int, int, str]:
        return self.real, self.columns, self.components, self.families

    @property
    def spills(self) -> int:
        """Instructions that touch local memory."""
        return sum(bool(re.search(r"\b(STL|LDL)\b", instruction)) for instruction in self.code)


def constant(file: str, name: str) -> int:
    found = re.search(rf"\b{name} = (\d+);", (SOURCES / file).read_text())
    if not found:
        sys.exit(f"{file} no longer defines {name}")
    return int(found[1])


def dump(cuobjdump: Path, option: str, file: Path) -> str:
    # cuobjdump runs nvdisasm, which is installed beside it.
    path = f"{cuobjdump.parent}{os.pathsep}{os.environ.get('PATH', '')}"
    command = [str(cuobjdump), "-arch", "sm_90", option, str(file)]
    return subprocess.run(command, env={**os.environ, "PATH": path}, check=True, capture_output=True, text=True).stdout


def read_kernels(cuobjdump: Path, file: Path) -> list[Kernel]:
    registers = dict(re.findall(r"Function (\S+):\s+REG:(\d+)", dump(cuobjdump, "-res-usage", file)))
    kernels = []
    for listing in dump(cuobjdump, "-sass", file).split("Function : ")[1:]:
        name = listing.split()[0]
        if shape := re.search(r"fused_kernelI([fd])Li(\d+)ELi(\d+)E", name):
            kernels.append(
                Kernel(
                    real="float" if shape[1] == "f" else "double",
                    columns=int(shape[2]),
                    components=int(shape[3]),
                    families="normal" if "OneFamily" in name else "any",
                    registers=int(registers[name]),
                    code=re.findall(r"/\*[0-9a-f]{4,}\*/\s+([^;]*);", listing),
                )
            )
    return kernels


def loops(code: list[str]) -> list[range]:
    """The instructions of each loop, from the targets of backward branches. An instruction has 16 bytes."""
    found = []
    for index, instruction in enumerate(code):
        if (branch := re.search(r"\bBRA\b.*\b0x([0-9a-f]+)", instruction)) and int(branch[1], 16) // 16 < index:
            found.append(range(int(branch[1], 16) // 16, index + 1))
    return found


def count(kernel: Kernel) -> tuple[float, int]:
    """Instructions a row, and those outside the loops over rows."""
    every = sorted(loops(kernel.code), key=len, reverse=True)
    nest = [loop for loop in every if loop.start in every[0]]
    if len(nest) != 2 or not any("LDGSTS" in kernel.code[index] for index in nest[1]):
        sys.exit(f"the kernel {kernel.key} is no longer two nested loops, so the trips of its loops are unknown")
    flush_loop, tile_loop = nest
    lane_rows = constant("store.hpp", "fused_tile_rows") / constant("context.hpp", "warp_lanes")
    flush = (len(flush_loop) - len(tile_loop)) / constant("fused_kernel.cuh", "flush_tiles")
    return (len(tile_loop) + flush) / lane_rows, len(kernel.code) - len(flush_loop)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("build", type=Path, help="a build folder in which cumix_cuda was built for sm_90")
    parser.add_argument("--cuobjdump", type=Path, default=Path("cuobjdump"), help="its path, if it is not on PATH")
    parser.add_argument("--limit", type=int, help="fail if the float 16-column K=4 normal kernel takes more a row")
    options = parser.parse_args()

    files = sorted(options.build.glob("kernels/cuda/**/fused_*.cu.o"))
    try:
        kernels = [kernel for file in files for kernel in read_kernels(options.cuobjdump, file)]
    except (OSError, subprocess.CalledProcessError) as failure:
        sys.exit(f"cannot run cuobjdump ({failure}); PyPI has it as nvidia-cuda-cuobjdump and nvidia-cuda-nvdisasm")
    headline = next((kernel for kernel in kernels if kernel.key == HEADLINE), None)
    if headline is None:
        sys.exit(f"{options.build} has no fused kernels for sm_90; build the target cumix_cuda for it")

    print("| families | type | columns | K | registers | spills | instructions a row | outside the loops |")
    print("|---|---|---|---|---|---|---|---|")
    for kernel in sorted(kernels, key=lambda k: (k.families == "any", k.real == "double", k.components, k.columns)):
        counts = [f"{value:.0f}" for value in count(kernel)] if kernel.families == "normal" else ["-", "-"]
        cells = [kernel.families, kernel.real, kernel.columns, kernel.components, kernel.registers, kernel.spills]
        print("| " + " | ".join(map(str, [*cells, *counts])) + " |")

    if options.limit is not None and count(headline)[0] > options.limit:
        print(f"the kernel {HEADLINE} takes more than {options.limit} instructions a row", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())

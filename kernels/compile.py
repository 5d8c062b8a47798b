"""Prints a CUDA source's PTX for one scalar. `rebuild.sh` provides the compiler."""

import ctypes
import sys
from pathlib import Path

NVRTC = ctypes.CDLL("libnvrtc.so.12")


def check(status: int, call: str) -> None:
    if status != 0:
        sys.exit(f"{call} failed with status {status}")


def fetch(program: ctypes.c_void_p, what: str) -> str:
    size = ctypes.c_size_t()
    check(NVRTC[f"nvrtcGet{what}Size"](program, ctypes.byref(size)), what)
    text = ctypes.create_string_buffer(size.value)
    check(NVRTC[f"nvrtcGet{what}"](program, text), what)
    return text.value.decode()


def compile_to_ptx(source: Path, scalar: str) -> str:
    program = ctypes.c_void_p()
    text, name = source.read_bytes(), source.name.encode()
    status = NVRTC.nvrtcCreateProgram(ctypes.byref(program), text, name, 0, None, None)
    check(status, "nvrtcCreateProgram")

    flags = ["--gpu-architecture=compute_70", "--std=c++17", f"-I{source.parent}"]
    flags.append(f"-DSCALAR={scalar}")
    options = (ctypes.c_char_p * len(flags))(*(flag.encode() for flag in flags))
    status = NVRTC.nvrtcCompileProgram(program, len(flags), options)
    sys.stderr.write(fetch(program, "ProgramLog"))
    check(status, "nvrtcCompileProgram")
    return fetch(program, "PTX")


if __name__ == "__main__":
    sys.stdout.write(compile_to_ptx(Path(sys.argv[1]), sys.argv[2]))

"""The search for cuBLAS, with fake libraries that hide any real ones."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from support import run_python

CRATES = Path(__file__).parents[2]
FAKE = (CRATES / "hybla-cli/tests/program/fake_cuda.c").read_text()
PROBE = (CRATES / "hybla-device/src/cuda/probe.rs").read_text()
FOLDERS = {12: "nvidia/cublas/lib", 13: "nvidia/cu13/lib"}
CUDA_ERROR_DEVICE_UNAVAILABLE = 46

SCRIPT = """
    import json, sys

    sys.path = [{site!r}, *sys.path]
    import hybla

    def loaded():
        return sorted({{line.split()[-1] for line in open("/proc/self/maps") if "libcublas" in line}})

    hybla.solve([[2]], [4])
    early = loaded()
    cause = hybla.default_runtime().warm_up().fallback
    print(json.dumps([early, loaded(), cause]))
"""


def build(path, source, *flags):
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ["cc", "-shared", "-fPIC", f"-Wl,-soname,{path.name}", "-o", path, "-xc", "-"]
    subprocess.run([*command, "-xnone", *flags], input=source, text=True, check=True)


def fake_source(version, capability=9):
    """It passes the probe, and then refuses a context."""
    constants = {
        "INIT_STATUS": 0,
        "STREAM_STATUS": 0,
        "CUBLAS_STATUS": 0,
        "OTHER_STATUS": CUDA_ERROR_DEVICE_UNAVAILABLE,
        "DRIVER_VERSION": 1000 * version + 40,
        "DEVICE_COUNT": 1,
        "CAPABILITY": capability,
        "CUBLAS_VERSION": version,
    }
    defined, needed = (set(re.findall(r"\bcu(?:blas)?[A-Z]\w*", text)) for text in (FAKE, PROBE))
    lines = [f"#define {name} {value}" for name, value in constants.items()]
    lines += [
        f"int {name}(void) {{ return {CUDA_ERROR_DEVICE_UNAVAILABLE}; }}"
        for name in needed - defined
    ]
    return "\n".join([*lines, FAKE])


def search(root, driver, wheels, system_cublas=None, capability=9):
    """The files that get loaded, and why the GPU is not used."""
    system, site = root / "system", root / "site"
    for name in "libcuda.so", "libcuda.so.1":
        build(system / name, fake_source(driver, capability))
    # An empty file ends the loader's search, where a missing one would let it go on.
    for suffix in "", ".13", ".12", ".11", ".10":
        (system / f"libcublas.so{suffix}").touch()
    if system_cublas:
        build(system / f"libcublas.so.{system_cublas}", fake_source(system_cublas))
    for version in wheels:
        neighbour = site / FOLDERS[version] / f"libcublasLt.so.{version}"
        build(neighbour, "int neighbour;")
        cublas = neighbour.with_name(f"libcublas.so.{version}")
        build(cublas, fake_source(version), "-Wl,--no-as-needed", neighbour)

    printed = run_python(
        SCRIPT.format(site=str(site)),
        LD_LIBRARY_PATH=os.pathsep.join([str(system), os.environ.get("LD_LIBRARY_PATH", "")]),
        HYBLA_DEVICES=None,
        HYBLA_TILE=None,
        HYBLA_GPU_SHARE=None,
    )
    early, loaded, cause = json.loads(printed)
    assert early == []
    return [str(Path(path).relative_to(root)) for path in loaded], cause


@pytest.mark.parametrize(
    ("driver", "wheels", "chosen"),
    [(12, [12], 12), (13, [13], 13), (13, [12, 13], 13), (12, [12, 13], 12)],
)
def test_the_newest_wheel_that_the_driver_can_run(tmp_path, driver, wheels, chosen):
    loaded, cause = search(tmp_path, driver, wheels)
    assert loaded == [f"site/{FOLDERS[chosen]}/libcublas{part}.so.{chosen}" for part in ("", "Lt")]
    assert "cuda:0 could not be started" in cause


def test_the_systems_cublas_comes_first(tmp_path):
    assert search(tmp_path, 13, [13], system_cublas=12)[0] == ["system/libcublas.so.12"]


def test_a_wheel_too_new_for_the_driver_is_named(tmp_path):
    loaded, cause = search(tmp_path, 12, [13])
    assert loaded == [] and "cuBLAS 13 needs a newer driver" in cause


@pytest.mark.parametrize(
    ("driver", "system", "capability"), [(12, 13, 9), (13, 11, 9), (13, 13, 7)]
)
def test_an_unfit_cublas_hides_no_fit_one(
    tmp_path: Path, driver: int, system: int, capability: int
) -> None:
    """The system's is too new for the driver, too old for Hybla, or has dropped the GPU."""
    loaded, cause = search(tmp_path, driver, [12], system, capability)
    assert loaded == [f"site/{FOLDERS[12]}/libcublas{part}.so.12" for part in ("", "Lt")]
    assert "cuda:0 could not be started" in cause


def test_volta_takes_the_older_wheel_or_names_the_newer(tmp_path: Path) -> None:
    loaded, _ = search(tmp_path / "both", 13, [12, 13], capability=7)
    assert loaded[0] == f"site/{FOLDERS[12]}/libcublas.so.12"
    _, cause = search(tmp_path / "newer", 13, [13], capability=7)
    assert "cuBLAS 13 no longer supports compute capability 7.1" in cause


def test_a_release_with_kernels_for_the_gpu_comes_before_an_older_one(tmp_path: Path) -> None:
    loaded, _ = search(tmp_path / "both", 13, [13], system_cublas=12, capability=10)
    assert loaded[0] == f"site/{FOLDERS[13]}/libcublas.so.13"
    loaded, _ = search(tmp_path / "older", 13, [], system_cublas=12, capability=10)
    assert loaded == ["system/libcublas.so.12"]

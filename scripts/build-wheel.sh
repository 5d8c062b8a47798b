#!/usr/bin/env bash
# Builds a wheel for every Linux with glibc 2.17 or later, and has auditwheel confirm that.
# It needs cargo, a C compiler and Python 3.11 with pip.
#
#   scripts/build-wheel.sh [FOLDER]    the default is dist
set -euo pipefail
folder=$(realpath -m "${1:-$(dirname "$0")/../dist}")
cd "$(dirname "$0")/.."

. scripts/step.sh

policy=manylinux_2_17
tools=$(realpath -m "${CARGO_TARGET_DIR:-target}")/wheel-tools
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

# Cargo builds everything again if the linker's path changes, so the tools have a lasting place.
step python3 -m venv --without-pip "$tools"
step python3 -m pip --python "$tools/bin/python" install --quiet \
    auditwheel==6.8.2 build==1.6.1 maturin==1.17.3 pyelftools==0.33 wheel==0.48.0 ziglang==0.17.1
PATH=$tools/bin:$PATH

# Zig links against an old glibc's symbols. It would also link an unwinder of its own, which crashes
# when the system's unwinds through Rust, as for Octave's errors and the end of a daemon thread.
unwinder=$(realpath "$(cc -print-file-name=libgcc_s.so.1)")
step python -m build --wheel --no-isolation --outdir "$scratch" \
    -C build-args="--locked --zig --compatibility $policy -- -C link-arg=$unwinder"

auditwheel show "$scratch"/*.whl | tee "$scratch/verdict"
grep -q "\"${policy}_$(uname -m)\"" "$scratch/verdict"

# A function that the old glibc lacks is left with no version, and auditwheel overlooks it.
python -m zipfile --extract "$scratch"/*.whl "$scratch"
symbols=$(nm --dynamic --undefined-only "$scratch/hybla/_native.abi3.so")
if grep -E '^ +U [^@]+$' <<< "$symbols"; then
    echo "error: $policy does not have these symbols" >&2
    exit 1
fi

mkdir -p "$folder"
cp --verbose "$scratch"/*.whl "$folder"

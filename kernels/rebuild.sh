#!/usr/bin/env bash
# Compiles cuda/ into ptx/. Needs Python 3, but no GPU and no CUDA toolkit.
# With --check it only verifies that the committed PTX was built from the present sources.
set -euo pipefail
cd "$(dirname "$0")"

# The compiler's output varies from run to run, so the check is of checksums and not of a new build.
checksums() {
    sha256sum compile.py cuda/* ptx/*.ptx | LC_ALL=C sort -k 2
}

if [ "${1:-}" = --check ]; then
    checksums | diff ptx/checksums - || { echo "stale PTX: run kernels/rebuild.sh" >&2 && exit 1; }
    exit
fi

# A driver rejects PTX newer than itself, so the compiler is an early one on purpose.
compiler=nvidia-cuda-nvrtc-cu12==12.1.105
tools=../target/nvrtc-12.1
[ -d "$tools/nvidia" ] || python3 -m pip install --quiet --no-deps --target "$tools" "$compiler"

libraries=$(realpath "$tools/nvidia/cuda_nvrtc/lib")
built=$(mktemp -d)
for source in cuda/*.cu; do
    for scalar in f32 f64 c32 c64; do
        LD_LIBRARY_PATH=$libraries python3 compile.py "$source" $scalar > "$built/$(basename "$source" .cu)_$scalar.ptx"
    done
done
rm -f ptx/*.ptx && mv "$built"/* ptx/ && rmdir "$built"
checksums > ptx/checksums

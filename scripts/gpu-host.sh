#!/usr/bin/env bash
# Checks Hybla on a GPU host that has no Rust toolchain.
#
#   scripts/gpu-host.sh build [MATRICES]   here: fills bundle/, which is all that the host needs
#   bundle/gpu-host.sh run [STEP...]       there: steps are tests, programs, sanitize and bench
#
# MATRICES is a folder with bcsstk14.mtx.gz and west0479.mtx.gz, for the programs step.
set -euo pipefail

build() {
    local matrices=${1:+$(realpath "$1")}
    cd "$(dirname "$0")/.."
    rm -rf bundle
    mkdir -p bundle/matrices
    # One build, so that all the programs share their dependencies' features and are compiled once.
    local artifacts
    artifacts=$(cargo build --release --workspace --bin hybla --bin peers --examples --test suite \
        --message-format=json-render-diagnostics)
    sed -n 's/.*"executable":"\([^"]*\)".*/\1/p' <<< "$artifacts" | xargs -d '\n' cp -t bundle
    mv bundle/suite-* bundle/tests
    cp scripts/{gpu-host,check-matrices}.sh bundle/
    find bundle -type f -executable ! -name '*.sh' -exec strip {} +
    if [ -n "$matrices" ]; then
        cp "$matrices"/{bcsstk14,west0479}.mtx.gz bundle/matrices/
    fi
}

tests() {
    ./tests --include-ignored --quiet
}

programs() {
    ./hybla doctor
    ./quickstart
    ./pipeline
    ./custom_task
    ./out_of_core
    ./hybla bench gemm lu --n 4096
    if [ -e matrices/west0479.mtx.gz ]; then
        ./check-matrices.sh ./hybla matrices
    fi
}

sanitize() {
    local check=(compute-sanitizer --error-exitcode 1) tests=(./tests --include-ignored --quiet)
    "${check[@]}" "${tests[@]}" gpu --skip large --skip pinned:: --skip custom_tasks::failures
    # These tests make calls that the driver is meant to refuse.
    "${check[@]}" --report-api-errors no "${tests[@]}" pinned:: custom_tasks::failures
}

bench() {
    # Some hosts set these, which ties OpenBLAS to an older processor's kernels.
    unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE
    ./peers gemm --n 4096,8192,16384 --repeats 3 --only hybla,cublas
    ./peers syrk trsm lu cholesky qr --n 16384 --repeats 3 --only row-major,xt,cusolver
    ./peers gemm --n 32768 --repeats 3 --only resident --cap 6144
    ./peers lu cholesky --n 32768 --repeats 3 --only none --cap 2048
    HYBLA_DEVICES=cpu ./peers gemm lu cholesky qr --n 4096 --only openblas
}

run() {
    cd "$(dirname "$0")"
    export HYBLA_DEVICES=cuda
    [ $# -gt 0 ] || set -- tests programs sanitize bench
    local failed=0 step
    for step in "$@"; do
        echo "== $step"
        # A fresh shell, because `set -e` has no effect on the left of `||`.
        bash -euo pipefail -c "$(declare -f "$step"); $step" || failed=1
    done
    return $failed
}

case ${1:-} in
build | run) "$@" ;;
*) sed -n '2,7s/^# \?//p' "$0" >&2 && exit 2 ;;
esac

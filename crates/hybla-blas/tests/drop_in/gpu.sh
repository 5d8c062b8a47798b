#!/usr/bin/env bash
# Runs the drop-in library's process tests on a GPU. It needs a C compiler, and the GPU to itself.
#
#   gpu.sh LIBRARY [GROUP...]     groups are threads, exits, sharing, traps and exceptions
set -euo pipefail
here=$(dirname "$(realpath "$0")")
folder=$(dirname "$(realpath "$1")")
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
for program in processes gpu; do
    cc -std=gnu11 -O1 -pthread -I "$here/../../include" "$here/$program.c" \
        -L "$folder" -Wl,-rpath,"$folder" -lhybla_blas -lm -ldl -o "$work/$program"
done
export HYBLA_DEVICES=cuda HYBLA_GPU_SHARE=1
failed=$work/failed

fail() {
    echo "FAILED: $*" | tee -a "$failed"
}

# The program must succeed and print nothing.
silent() {
    local printed
    printed=$("$work/$1" "${@:2}" 2>&1) && [ -z "$printed" ] || fail "$* (status $?) $printed"
}

threads() {
    HYBLA_TILE=32 silent processes many_threads_with_small_stacks
    HYBLA_TILE=32 silent processes forks
    HYBLA_TILE=32 silent processes fork_during_the_first_call
    silent gpu own_context 3000
}

exits() {
    for _ in $(seq 20); do
        HYBLA_TILE=32 silent processes exit_during_calls
        HYBLA_TILE=32 silent processes exit_from_another_thread
    done
    HYBLA_TILE=32 silent processes call_from_an_exit_handler
}

sharing() {
    silent gpu large_calls 6000 &
    silent gpu large_calls 6000
    wait
    silent gpu nearly_full 6000 4096
    # A GPU that is demanded and cannot start is an error.
    HYBLA_DEVICES=auto silent gpu nearly_full 6000 300
    HYBLA_DEVICES=auto silent gpu nearly_full 6000 0
}

traps() {
    local routine part log
    for routine in product lu cholesky; do
        for part in 0.1 0.4 0.7; do
            log=$(HYBLA_LOG=1 "$work/gpu" "trap_in_$routine" 8192 $part 2>&1) &&
                tail -n 1 <<< "$log" | grep -q 'gpu_share=0.00 (.*cuda:0' ||
                fail "a trap in $routine at $part: $log"
        done
    done
}

# CUDA starts under the program's traps: on its thread, and then in the background.
exceptions() {
    cc -O1 -I "$here/../../include" -DPRECISION=d -DIS_SINGLE=0 -DIS_COMPLEX=0 "$here/exceptions.c" \
        -L "$folder" -Wl,-rpath,"$folder" -lhybla_blas -lm -o "$work/exceptions"
    silent exceptions 200 200
    HYBLA_DEVICES=auto HYBLA_GPU_SHARE=auto silent exceptions 1500 1500
}

[ $# -gt 0 ] || set -- threads exits sharing traps exceptions
for group in "$@"; do
    echo "== $group"
    "$group"
done
[ ! -e "$failed" ]

#!/usr/bin/env bash
# Solves two Harwell-Boeing matrices by dense LU, on the CPU and split with emulated devices, and
# also on the GPU when HYBLA_DEVICES starts with "cuda". FOLDER holds them as NAME.mtx.gz.
set -euo pipefail

if [ $# -ne 2 ]; then
    echo "usage: $0 PROGRAM FOLDER" >&2
    exit 2
fi
program=$1 folder=$2 devices=${HYBLA_DEVICES:-}
unset "${!HYBLA_@}"
status=0

# holds JSON KEY CONDITION: the key's value is a number x that meets the awk condition.
holds() {
    [[ $1 =~ \"$2\":([0-9][0-9.e+-]*) ]] &&
        LC_ALL=C awk -v x="${BASH_REMATCH[1]}" "BEGIN { exit !($3) }"
}

# check MATRIX CONDITION_ON_THE_SHARE SETTING...
check() {
    local matrix=$1 share=$2 json
    shift 2
    if json=$(env "$@" "$program" solve "$folder/$matrix.mtx.gz" --dense --method lu --json) &&
        holds "$json" backward_error "x < 1e-13" && holds "$json" gpu_share "$share"; then
        echo "ok      $matrix, $*: $json"
    else
        echo "FAILED  $matrix, $*: $json (needs a backward error under 1e-13, and a share $share)" >&2
        status=1
    fi
}

for matrix in bcsstk14 west0479; do
    check $matrix "x == 0" HYBLA_DEVICES=cpu
    check $matrix "x >= 0.45 && x <= 0.55" HYBLA_DEVICES=emulated:2 HYBLA_TILE=48 HYBLA_GPU_SHARE=0.5
    if [[ $devices == cuda* ]]; then
        check $matrix "x > 0.99" HYBLA_DEVICES="$devices" HYBLA_GPU_SHARE=1
    fi
done
exit $status

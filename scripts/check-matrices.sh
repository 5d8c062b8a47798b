#!/usr/bin/env bash
# Solves two Harwell-Boeing matrices by dense LU, on the CPU and split with emulated devices, and
# also on the GPU when HYBLA_DEVICES starts with "cuda". FOLDER holds them as NAME.mtx.gz.
# If FOLDER has hb/INDEX.tsv, the files that it lists must have its shapes and Frobenius norms.
set -euo pipefail

if [ $# -ne 2 ]; then
    echo "usage: $0 PROGRAM FOLDER" >&2
    exit 2
fi
program=$1 folder=$2 devices=${HYBLA_DEVICES:-}
unset "${!HYBLA_@}"
status=0
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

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

# check_norm FILE ROWS COLUMNS ENTRIES NORM
check_norm() {
    if "$program" convert "$folder/hb/$1" "$scratch/a.mtx" &&
        LC_ALL=C awk -v size="$2 $3 $4" -v norm="$5" '
            NR == 1 { is_mirrored = $5 != "general" }
            NR == 2 { has_size = $0 == size }
            NR > 2 { sum += ($3 * $3 + $4 * $4) * (is_mirrored && $1 != $2 ? 2 : 1) }
            END { exit !(has_size && (sqrt(sum) / norm - 1) ^ 2 < 1e-24) }' "$scratch/a.mtx"; then
        echo "ok      hb/$1: $2x$3, $4 entries, norm $5"
    else
        echo "FAILED  hb/$1 (needs $2x$3, $4 entries, norm $5)" >&2
        status=1
    fi
}

if [ -f "$folder/hb/INDEX.tsv" ]; then
    while IFS=$'\t' read -r file _ rows columns entries norm _; do
        check_norm "$file" "$rows" "$columns" "$entries" "$norm"
    done < <(tail -n +2 "$folder/hb/INDEX.tsv")
else
    echo "skipped the norms: there is no $folder/hb/INDEX.tsv"
fi

for matrix in bcsstk14 west0479; do
    check $matrix "x == 0" HYBLA_DEVICES=cpu
    check $matrix "x >= 0.45 && x <= 0.55" HYBLA_DEVICES=emulated:2 HYBLA_TILE=48 HYBLA_GPU_SHARE=0.5
    if [[ $devices == cuda* ]]; then
        check $matrix "x > 0.99" HYBLA_DEVICES="$devices" HYBLA_GPU_SHARE=1
    fi
done
exit $status

#!/usr/bin/env bash
# Small calls on OpenBLAS, and with LIB.so preloaded: a Markdown table of Hybla's CPU time for each
# call, and its ratio to OpenBLAS's. OpenBLAS gets one thread, since its idle ones spin.
#   small_calls.sh LIB.so
set -euo pipefail
[[ $# == 1 && -f $1 ]] || { echo "usage: small_calls.sh LIB.so" >&2; exit 2; }
library=$(realpath "$1")
here=$(dirname "$0")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cc -O2 -I "$here/../include" "$here/small_calls.c" -l:libopenblas.so.0 -o "$work/small_calls"
export OPENBLAS_NUM_THREADS=1
OPENBLAS_VERBOSE=2 "$work/small_calls" > "$work/openblas"
LD_PRELOAD=$library "$work/small_calls" > "$work/hybla"

echo "| Routine | n = 4 | 8 | 16 | 32 | 64 |"
echo "|---|--:|--:|--:|--:|--:|"
paste "$work/hybla" "$work/openblas" | awk '{
    printf "| `%s` |", $1
    for (i = 2; i <= NF / 2; i++) printf " %.3g µs, %.2f× |", $i / 1000, $i / $(i + NF / 2)
    print ""
}'

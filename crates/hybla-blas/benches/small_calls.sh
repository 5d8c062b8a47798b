#!/usr/bin/env bash
# Small calls on OpenBLAS, and with LIB.so preloaded: a Markdown table of Hybla's CPU time for each
# call, and its ratio to OpenBLAS's. OpenBLAS gets one thread, since its idle ones spin.
#   small_calls.sh LIB.so [N,... [ROUTINE,... [elapsed]]]
# With `elapsed`, for large sizes, both libraries get all cores and the table has elapsed times.
set -euo pipefail
[[ $# -ge 1 && -f $1 ]] || { echo "usage: small_calls.sh LIB.so [N,... [ROUTINE,... [elapsed]]]" >&2; exit 2; }
library=$(realpath "$1")
sizes=${2:-4,8,16,32,64}
arguments=("${3:-}" "$sizes" "${@:4}")
here=$(dirname "$0")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cc -O2 -I "$here/../include" "$here/small_calls.c" -l:libopenblas.so.0 -o "$work/small_calls"
if [[ $# -ge 4 ]]; then turns=3; else turns=20 && export OPENBLAS_NUM_THREADS=1; fi
# Taking turns, and the best of each, keeps a busy machine from favouring either.
for _ in $(seq $turns); do
    "$work/small_calls" "${arguments[@]}" | sed 's/^/openblas /'
    LD_PRELOAD=$library "$work/small_calls" "${arguments[@]}" | sed 's/^/hybla /'
done > "$work/times"

echo "| Routine | n = ${sizes//,/ | } |"
echo "|---|$(sed 's/[0-9]*,/--:|/g' <<< "$sizes,")"
awk '{
    if (!seen[$2]++) routines[++count] = $2
    for (i = 3; i <= NF; i++) if (!(($1, $2, i) in best) || $i < best[$1, $2, i]) best[$1, $2, i] = $i
    fields = NF
} END {
    for (r = 1; r <= count; r++) {
        printf "| `%s` |", routines[r]
        for (i = 3; i <= fields; i++) {
            time = best["hybla", routines[r], i]
            printf " %.3g %s, %.2f× |", time / (time < 1e6 ? 1e3 : 1e6), time < 1e6 ? "µs" : "ms", time / best["openblas", routines[r], i]
        }
        print ""
    }
}' "$work/times"

#!/usr/bin/env bash
# Checks the program on real matrices, which FOLDER holds as NAME.mtx.gz:
# - bcsstk14 and west0479 by dense LU and by the sparse solver, on the CPU and split with emulated
#   devices, and also on the GPU when HYBLA_DEVICES starts with "cuda";
# - every matrix in FOLDER/INDEX.tsv, if there is one, with the sparse solver's defaults and with all
#   its work forced onto a device: the GPU in that case, and otherwise an emulated one;
# - the shapes and Frobenius norms in FOLDER/hb/INDEX.tsv, if there is one.
set -uo pipefail
export LC_ALL=C

if [ $# -ne 2 ]; then
    echo "usage: $0 PROGRAM FOLDER" >&2
    exit 2
fi
program=$1 folder=$2 devices=${HYBLA_DEVICES:-}
unset "${!HYBLA_@}"
status=0 sparse_bound=1e-14 forced=emulated
[[ $devices == cuda* ]] && forced=$devices
scratch=$(mktemp -d) || exit 2
trap 'rm -r "$scratch"' EXIT

# holds JSON KEY CONDITION: the key's value is a number x that meets the awk condition.
holds() {
    [[ $1 =~ \"$2\":([0-9][0-9.e+-]*) ]] &&
        awk -v x="${BASH_REMATCH[1]}" "BEGIN { exit !($3) }"
}

# report TEXT: tells whether the command before it succeeded.
report() {
    if [ $? -eq 0 ]; then echo "ok      $1"; else echo "FAILED  $1" >&2 && status=1; fi
}

# check_devices MATRIX CONDITION_ON_THE_SHARE SETTING...
check_devices() {
    local matrix=$1 share=$2 json
    shift 2
    json=$(env "$@" "$program" solve "$folder/$matrix.mtx.gz" --dense --method lu --json) &&
        holds "$json" backward_error "x < 1e-13" && holds "$json" gpu_share "$share"
    report "$matrix, dense, $*, share $share: $json"
    json=$(env "$@" "$program" solve "$folder/$matrix.mtx.gz" --json) &&
        holds "$json" backward_error "x <= $sparse_bound"
    report "$matrix, sparse, $*: $json"
}

# Recomputes the backward error from a.mtx, x.mtx and b.mtx, without the solver's help.
is_backward_stable() {
    awk -v bound=$sparse_bound '
        function max(a, b) { return a > b ? a : b }
        function size(re, im) { return sqrt(re * re + im * im) }
        function add(i, j, re, im) {
            r_re[i] -= re * x_re[j] - im * x_im[j]
            r_im[i] -= re * x_im[j] + im * x_re[j]
            norm_a = max(norm_a, row_sum[i] += size(re, im))
        }
        FNR == 1 { file++; symmetry = $5; sign = $5 == "skew-symmetric" ? -1 : 1 }
        FNR <= 2 { next }
        file == 1 { x_re[FNR - 2] = $1; x_im[FNR - 2] = $2; norm_x = max(norm_x, size($1, $2)) }
        file == 2 { r_re[FNR - 2] = $1; norm_b = max(norm_b, size($1, 0)) }
        file == 3 { add($1, $2, $3, $4) }
        file == 3 && symmetry != "general" && $1 != $2 {
            add($2, $1, sign * $3, (symmetry == "hermitian" ? -1 : sign) * $4)
        }
        END {
            for (i in r_re) error = max(error, size(r_re[i], r_im[i]))
            exit !(norm_b > 0 && error <= bound * (norm_a * norm_x + norm_b))
        }' "$scratch"/{x,b,a}.mtx
}

# check_sparse MATRIX ORDER KIND INERTIA NOTE [SETTING...]
check_sparse() {
    local matrix=$1 file=$folder/$1.mtx.gz kind=$3 inertia=$4 note=$5 side options output code
    local settings=("${@:6}")
    awk -v n="$2" 'BEGIN {
        srand(1)
        print "%%MatrixMarket matrix array real general\n" n, 1
        while (n--) printf "%.17e\n", 2 * rand() - 1
    }' > "$scratch/b.mtx"
    for side in "A*1" random; do
        options=()
        [ "$side" = random ] && options=(--rhs "$scratch/b.mtx" --out "$scratch/x.mtx")
        output=$(env "${settings[@]}" "$program" solve "$file" --json "${options[@]}" 2>&1)
        code=$?
        if [ "$kind" = singular ] || [[ $note == *"accept either"* && $code -ne 0 ]]; then
            [ $code -eq 1 ]
        else
            [ $code -eq 0 ] && holds "$output" backward_error "x <= $sparse_bound" &&
                { [ ${#settings[@]} -eq 0 ] || holds "$output" gpu_share "x > 0"; } &&
                [[ -z $inertia || $output == *"\"inertia\":[$inertia,0]"* ]] &&
                { [ "$side" != random ] ||
                    { "$program" convert "$file" "$scratch/a.mtx" && is_backward_stable; }; }
        fi
        report "$matrix ($kind${inertia:+ $inertia}), b = $side${settings[*]:+, ${settings[*]}}: $output"
    done
}

# check_norm FILE ROWS COLUMNS ENTRIES NORM
check_norm() {
    "$program" convert "$folder/hb/$1" "$scratch/a.mtx" &&
        awk -v size="$2 $3 $4" -v norm="$5" '
            NR == 1 { is_mirrored = $5 != "general" }
            NR == 2 { has_size = $0 == size }
            NR > 2 { sum += ($3 * $3 + $4 * $4) * (is_mirrored && $1 != $2 ? 2 : 1) }
            END { exit !(has_size && (sqrt(sum) / norm - 1) ^ 2 < 1e-24) }' "$scratch/a.mtx"
    report "hb/$1: $2x$3, $4 entries, norm $5"
}

# The rows of an index, with | between the cells, since `read` would merge tabs around an empty one.
rows_of() {
    if [ -f "$1" ]; then
        tail -n +2 "$1" | tr '\t' '|'
    else
        echo "skipped the matrices of $1, which is not there" >&2
    fi
}

for matrix in bcsstk14 west0479; do
    check_devices $matrix "x == 0" HYBLA_DEVICES=cpu
    check_devices $matrix "x >= 0.45 && x <= 0.55" \
        HYBLA_DEVICES=emulated:2 HYBLA_TILE=48 HYBLA_GPU_SHARE=0.5
    if [[ $devices == cuda* ]]; then
        check_devices $matrix "x > 0.99" HYBLA_DEVICES="$devices" HYBLA_GPU_SHARE=1
    fi
done
while IFS='|' read -r matrix order _ _ _ kind _ inertia _ note _; do
    check_sparse "$matrix" "$order" "$kind" "$inertia" "$note"
    check_sparse "$matrix" "$order" "$kind" "$inertia" "$note" HYBLA_DEVICES="$forced" HYBLA_GPU_SHARE=1
done < <(rows_of "$folder/INDEX.tsv")
while IFS='|' read -r file _ rows columns entries norm _; do
    check_norm "$file" "$rows" "$columns" "$entries" "$norm"
done < <(rows_of "$folder/hb/INDEX.tsv")
exit $status

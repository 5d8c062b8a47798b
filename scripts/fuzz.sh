#!/usr/bin/env bash
# Fuzzes the file readers, all targets at once: scripts/fuzz.sh [SECONDS [TARGET...]]
# It needs a nightly toolchain, cargo-fuzz and a C++ compiler. Corpora grow in fuzz/corpus, and
# logs and failing inputs go to fuzz/artifacts.
set -euo pipefail
cd "$(dirname "$0")/../fuzz"

seconds=${1:-600}
targets=("${@:2}")
[ ${#targets[@]} -gt 0 ] || targets=(matrix_market harwell_boeing npy table containers encodings)
fixtures=../crates/hybla-io/tests/fixtures

seed() {
    local corpus=corpus/$1 file
    mkdir -p "$corpus"
    case $1 in
        matrix_market) cp $fixtures/*.mtx "$corpus" ;;
        harwell_boeing) cp $fixtures/hb_* "$corpus" ;;
        npy) cp $fixtures/npy/*.npy "$corpus" ;;
        table) cp $fixtures/tables/* "$corpus" ;;
        containers)
            cp $fixtures/containers/*.{npz,mat} "$corpus"
            tar -cf "$corpus/tables.tar" -C $fixtures tables/column.txt
            ;;
        encodings)
            for file in $fixtures/{*.mtx,*.rsa,npy/*.npy,tables/*}; do
                cp "$file" "$corpus"
                gzip -nc "$file" > "$corpus/${file##*/}.gz"
            done
            for file in $fixtures/{hb_symmetric.rsa,complex_symmetric.mtx}; do
                iconv -f UTF-8 -t UTF-16 "$file" > "$corpus/${file##*/}.utf16"
            done
            ;;
    esac
}

cargo +nightly fuzz build --debug-assertions --codegen-units 16 --target-dir target
programs=target/$(rustc +nightly --print host-tuple)/release

# Every input becomes a file, and every round trip is synced, so a disk would set the pace.
[ ! -w /dev/shm ] || export TMPDIR=/dev/shm

jobs=()
for target in "${targets[@]}"; do
    seed "$target"
    mkdir -p "artifacts/$target"
    "$programs/$target" "corpus/$target" -dict="dictionaries/$target.dict" \
        -artifact_prefix="artifacts/$target/" -max_total_time="$seconds" \
        -max_len=12000 -len_control=10 \
        -rss_limit_mb=1024 -malloc_limit_mb=64 -timeout=30 -print_final_stats=1 \
        > "artifacts/$target.log" 2>&1 &
    jobs+=($!)
done
trap 'kill "${jobs[@]}" 2> /dev/null' INT TERM

status=0
for index in "${!targets[@]}"; do
    log=artifacts/${targets[index]}.log
    if wait "${jobs[index]}"; then
        echo "${targets[index]}: $(grep DONE "$log")"
    else
        echo "${targets[index]}: FAILED, see fuzz/$log"
        status=1
    fi
done
exit $status

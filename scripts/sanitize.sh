#!/usr/bin/env bash
# Runs the tests of the unsafe tile, device and graph code under AddressSanitizer, with leak
# detection, and a few small ones under Miri if that is installed. It needs a nightly toolchain.
set -euo pipefail
cd "$(dirname "$0")/.."

# A folder of its own, since the flags would otherwise rebuild the ordinary one.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-target}/sanitize
packages=(-p hybla-tile -p hybla-device -p hybla-runtime)

# Instrumented code takes several times as long to optimise fully.
settings=()
for package in hybla-tile faer private-gemm-x86; do
    settings+=(--config "profile.dev.package.$package.opt-level=1")
done

# Naming the target keeps the sanitizer out of build scripts. Some tests ask for more memory than
# there is, and expect a refusal.
RUSTFLAGS=-Zsanitizer=address \
    ASAN_OPTIONS=detect_leaks=1:detect_stack_use_after_return=1:allocator_may_return_null=1 \
    cargo +nightly test "${settings[@]}" --target "$(rustc +nightly --print host-tuple)" \
    "${packages[@]}" --lib --test graphs --no-fail-fast

if ! cargo +nightly miri --version > /dev/null 2>&1; then
    echo "Miri is not installed, so its tests did not run (rustup +nightly component add miri)"
    exit
fi

# Device addresses are integers, and the runtime reads the clock and the control groups.
export MIRIFLAGS="-Zmiri-permissive-provenance -Zmiri-disable-isolation"
# These reach no assembly, which Miri cannot interpret.
cargo +nightly miri test "${packages[@]}" --lib --test graphs -- \
    packed:: crew:: emulated:: device::memory:: residents:: a_panic_while_submitting

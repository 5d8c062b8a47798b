#!/usr/bin/env bash
# Uses the last commit from outside the checkout: as a git dependency, as the crates that
# `cargo package` makes, and through `cargo install --git`. Each must multiply and solve.
# Then it tries the Python package: as the portable wheel, from the git URL, and from an sdist.
set -euo pipefail
checkout=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target}/outside CARGO_PROFILE_DEV_DEBUG=false

# run_user NAME DEPENDENCY [MORE_OF_THE_MANIFEST]
run_user() {
    cargo new --quiet --vcs none "$1"
    printf 'hybla = %s\n%s\n' "$2" "${3:-}" >> "$1/Cargo.toml"
    cat > "$1/src/main.rs" << 'END'
use hybla::ndarray::array;

fn main() -> hybla::Result<()> {
    let (a, x) = (array![[2.0, 1.0], [4.0, 3.0]], array![[1.0], [2.0]]);
    let b = hybla::matmul(&a, &x)?;
    assert_eq!(b, array![[4.0], [10.0]]);
    assert_eq!(hybla::solve(&a, &b)?, x);
    Ok(())
}
END
    (cd "$1" && cargo run --quiet)
    echo "ok $1"
}

run_user by-git "{ git = \"file://$checkout\" }"

git clone --quiet "$checkout" clone
crates=(hybla hybla-{dense,device,kernels,runtime,sparse,tile})
(cd clone && cargo package --quiet --no-verify --target-dir "$scratch" "${crates[@]/#/--package=}")
patches="[patch.crates-io]"
for crate in "${crates[@]}"; do
    mkdir "$crate"
    tar -xzf package/"$crate"-[0-9]*.crate -C "$crate" --strip-components 1
    patches+=$'\n'"$crate = { path = \"../$crate\" }"
done
run_user by-packages '"*"' "$patches"

cargo install --quiet --debug --locked --git "file://$checkout" --root installed hybla-cli
installed/bin/hybla bench gemm --n 64 > /dev/null
printf '%%%%MatrixMarket matrix array real general\n2 2\n2\n4\n1\n3\n' > a.mtx
installed/bin/hybla solve a.mtx > /dev/null
echo "ok installed"

clone/scripts/build-wheel.sh dist
clone/scripts/check-wheel.sh dist/*.whl
echo "ok wheel"

(cd clone && "$CARGO_TARGET_DIR/wheel-tools/bin/python" -m build --sdist --outdir ../dist)
for source in "git+file://$checkout" dist/*.tar.gz; do
    MATURIN_PEP517_ARGS="--profile dev" clone/scripts/check-wheel.sh "$source"
    echo "ok $source"
done

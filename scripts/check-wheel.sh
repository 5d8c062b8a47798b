#!/usr/bin/env bash
# Installs the Python package in a fresh environment outside the checkout, and tries the program,
# the runner, C programs that preload and link the drop-in, a Jupyter kernel and joblib's workers.
# It needs C and C++ compilers, and a system BLAS and LAPACK.
#
#   scripts/check-wheel.sh PACKAGE    a wheel, an sdist or a git URL
set -euo pipefail

if [ $# != 1 ]; then
    sed -n '2,6s/^# \?//p' "$0" >&2
    exit 2
fi
tests=$(realpath "$(dirname "$0")/../crates/hybla-py/tests")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH

python3 -m venv --without-pip "$scratch"
python3 -m pip --python "$scratch/bin/python" install --quiet --no-compile "$1" ipykernel joblib pytest
cd "$scratch"
PATH=$scratch/bin:$PATH python -m pytest --quiet -p no:cacheprovider \
    "$tests"/{installed,test_program,test_drop_in}.py

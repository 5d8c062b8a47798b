#!/usr/bin/env bash
# Runs other projects' own tests plainly and under `python -m hybla` with the size threshold at zero.
# It fails unless each test ends the same way and the report shows that Hybla took calls.
#
#   scripts/check-runner.sh PYTHON [SUITE...]    SUITE is numpy, scipy, sklearn or quick
#
# PYTHON needs hybla, pytest, hypothesis and the suites' packages. The default is all but quick.
set -euo pipefail
export LC_ALL=C

if [ $# -lt 1 ]; then
    sed -n '2,7s/^# \?//p' "$0" >&2
    exit 2
fi
python=$(realpath -s "$(command -v "$1")")
shift
[ $# -gt 0 ] || set -- numpy scipy sklearn
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"

# outcomes ARGUMENT...: a line for each test. The arguments come before Python's `-m pytest`.
# Whether an expected failure passes is often a matter of rounding.
outcomes() {
    HYBLA_SMALLEST_CALL=0 "$python" "$@" -m pytest --pyargs "${tests[@]}" -m "not slow" -v --tb=no \
        -p no:cacheprovider -o console_output_style=classic > output || true
    sed -nE 's/^(.*::.* (PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)).*/\1/p' output |
        sed 's/XPASS$/XFAIL/' | sort
}

status=0
for suite; do
    case $suite in
        numpy | scipy) tests=("$suite.linalg") ;;
        sklearn) tests=(sklearn.{decomposition.tests.test_pca,tests.test_kernel_ridge}
            sklearn.{linear_model,gaussian_process}) ;;
        quick) tests=(scipy.linalg.tests.test_decomp_{cholesky,lu}) ;;
        *) echo "there is no suite $suite" >&2 && exit 2 ;;
    esac
    outcomes > without 2> /dev/null
    outcomes -m hybla --report > with 2> report
    echo "$suite: $(awk '{ print tolower($NF) }' with | sort | uniq -c | xargs)"
    cat report
    grep -q PASSED with && grep -qE 'linalg\.[a-z_]+ +[0-9]' report && diff without with || status=1
done
exit $status

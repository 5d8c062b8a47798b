#!/usr/bin/env bash
# Runs NumPy's and SciPy's own linalg tests without and with the drop-in library, and fails unless
# each test ends the same way and the log shows that both packages reached the library.
#
#   scripts/check-numpy.sh LIBRARY [PYTHON]    PYTHON needs numpy, scipy, pytest and hypothesis
set -euo pipefail
export LC_ALL=C

if [ $# -lt 1 ] || [ $# -gt 2 ]; then
    sed -n '2,5s/^# \?//p' "$0" >&2
    exit 2
fi
library=$(realpath "$1") python=$(realpath -s "$(command -v "${2:-python3}")")
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"

# outcomes PACKAGE SETTING...: a line for each test. Only Python's own output is captured, so the
# library's log goes on to standard error.
outcomes() {
    env "${@:2}" "$python" -m pytest --pyargs "$1.linalg" -m "not slow" -v --capture=sys \
        -p no:cacheprovider -o console_output_style=classic > "$1.out" || true
    sed -nE 's/^(.*::.* (PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)).*/\1/p' "$1.out" | sort
}

status=0
for package in numpy scipy; do
    outcomes $package > without 2> /dev/null
    outcomes $package LD_PRELOAD="$library" HYBLA_LOG=1 > with 2> log
    echo "$package: $(awk '{ print tolower($NF) }' with | sort | uniq -c | xargs)"
    echo "  calls: $(awk '$1 == "hybla:" { print $2 }' log | sort | uniq -c | xargs)"
    grep -q PASSED with && grep -q '^hybla: dgesv ' log && diff without with || status=1
done
exit $status

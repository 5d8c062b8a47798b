#!/usr/bin/env bash
# Runs Octave's own tests of its linear algebra without and with the drop-in library, and fails
# unless the same tests pass and the log shows that Octave reached the library.
#
#   scripts/check-octave.sh LIBRARY [OCTAVE]    OCTAVE is octave-cli, with its tests installed
set -euo pipefail
export LC_ALL=C

if [ $# -lt 1 ] || [ $# -gt 2 ]; then
    sed -n '2,5s/^# \?//p' "$0" >&2
    exit 2
fi
library=$(realpath -e "$1")
octave=$(realpath -s "$(command -v "${2:-octave-cli}")")
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"

cat > linear_algebra_tests.m << 'END'
tests = __octave_config_info__("octtestsdir");
builtins = {"chol", "det", "dot", "eig", "givens", "gsvd", "hess", "inv", "kron", "lu", ...
            "matrix_type", "mgorth", "ordqz", "ordschur", "pinv", "qr", "qz", "rcond", "schur", ...
            "sqrtm", "svd", "sylvester"};
files = glob([fullfile(tests, "libinterp", "corefcn", strcat(builtins, ".cc-tst")), ...
              fullfile(tests, "liboctave", "array", "*Matrix.cc-tst"), ...
              fullfile(tests, "fixed", {"diag-perm.tst", "leftdiv.tst", "transpose.tst"}), ...
              fullfile(fileparts(which("expm")), "*.m"), ...
              cellfun(@which, {"lsqnonneg", "polyeig", "polyfit", "qp"}, "UniformOutput", false)]);
assert(numel(files) > numel(builtins) + 40, "Octave's tests are not in %s", tests);
for file = files'
  rand("state", 1);
  randn("state", 1);
  [passed, run] = test(file{1}, "quiet", stdout);
  printf("===== %d of %d passed in %s\n", passed, run, file{1});
end
END

# outcomes NAME SETTING...: the counts for each file, and the source of each test that did not pass.
# The messages are left out, since their numbers differ by rounding.
outcomes() {
    env "${@:2}" "$octave" --norc --no-history --quiet linear_algebra_tests.m > "$1.out" 2> "$1.log" ||
        { tail "$1.out" "$1.log" >&2; exit 1; }
    sed -n '/^=====/p; /^\*\*\*\*\*/,/^\(!!!!!\|-----\)/p' "$1.out" > "$1"
    awk -v name="$1" '$1 == "=====" { passed += $2; run += $4 }
        END { print name " the library: " passed " of " run " passed"; exit !passed }' "$1"
}

outcomes without
outcomes with LD_PRELOAD="$library" HYBLA_LOG=1
echo "calls: $(awk '$1 == "hybla:" { print $2 }' with.log | sort | uniq -c | xargs)"
grep -q '^hybla: dgetrf ' with.log
cmp --quiet without with || { diff without.out with.out; exit 1; }

# For scripts to source: `step COMMAND...` names a command, runs it, and prints how long it took.
step() {
    local start=$SECONDS
    echo "==> $*"
    "$@"
    echo "<== $((SECONDS - start)) s, $SECONDS s in all: $*"
}

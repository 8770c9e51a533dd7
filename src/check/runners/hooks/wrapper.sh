#!/bin/sh
# Stands first on PATH under a program's name. A check such as `PYTHONPATH=src pytest` replaces
# the variable that loads a hook, and this puts the hook back.
name=${0##*/}
hooks=${0%/bin/*}

others=
rest=$PATH:
while [ -n "$rest" ]; do
    [ "${rest%%:*}" = "$hooks/bin" ] || others=$others:${rest%%:*}
    rest=${rest#*:}
done
others=${others#:}
# A version manager's shim looks on PATH for the system's program, and comes back here.
[ "${YONABE_WRAPPED:-}" != "$$ $name" ] || PATH=$others
export YONABE_WRAPPED="$$ $name"
program=$(PATH=$others && command -v "$name") || {
    echo "sh: $name: not found" >&2
    exit 127
}

# Runs the program with a copy of its output among the reports, since a check may hide that.
run_and_copy() {
    # A runner that a test starts reports on that test's fixtures, not on the project.
    export YONABE_IN_TEST=1
    pipe=$hooks/reports/$$.pipe
    { command -v tee && mkfifo "$pipe"; } >/dev/null 2>&1 || exec "$program" "$@"
    (trap '' XFSZ && ulimit -f 524288 && exec tee -a "$hooks/reports/$$.out") <"$pipe" 2>/dev/null &
    copier=$!
    # Cargo names each binary on the one stream and its tests on the other.
    if [ "$name" = cargo ]; then "$program" "$@" >"$pipe" 2>&1; else "$program" "$@" >"$pipe"; fi
    code=$?
    # A process that a test has left may hold the pipe open.
    (sleep 5 && kill "$copier") >/dev/null 2>&1 &
    timer=$!
    wait "$copier" 2>/dev/null
    kill "$timer" 2>/dev/null
    exit "$code"
}

case $name in
node)
    case ${NODE_OPTIONS:-} in
    *"$hooks/node.cjs"*) ;;
    *) export NODE_OPTIONS="${NODE_OPTIONS:-} --require \"$hooks/node.cjs\"" ;;
    esac
    ;;
go)
    if [ "${1:-}" = test ] && [ "${2:-}" != -C ] && [ -z "${YONABE_IN_TEST:-}" ]; then
        # As arguments, our flags neither hide what `go env -w` has stored nor reach a `go test`
        # that a test starts.
        GOFLAGS=${GOFLAGS:-} YONABE_GOFLAGS=${YONABE_GOFLAGS:--test.v}
        export GOFLAGS="${GOFLAGS%"$YONABE_GOFLAGS"}"
        shift
        set -f
        # shellcheck disable=SC2086
        run_and_copy test $YONABE_GOFLAGS "$@"
    fi
    ;;
cargo)
    [ -z "${YONABE_IN_TEST:-}" ] || exec "$program" "$@"
    case " $* " in
    " test "* | " t "* | " +"*" test "*) subcommand='test' ;;
    " nextest run "* | " +"*" nextest run "*) subcommand='run' ;;
    *) exec "$program" "$@" ;;
    esac
    # Quiet tests have no names, and one failure must not hide the tests after it.
    case " $* " in *fail-fast* | *--max-fail* | *" --no-run "*) keep_going= ;; *) keep_going=1 ;; esac
    for word; do
        shift
        case $word in
        -q | --quiet) ;;
        "$subcommand" | t) set -- "$@" "$word" ${keep_going:+--no-fail-fast} && keep_going= ;;
        *) set -- "$@" "$word" ;;
        esac
    done
    case " $* " in *" --message-format"* | *" --list "*) ;; *) run_and_copy "$@" ;; esac
    ;;
*)
    case :${PYTHONPATH:-}: in
    *":$hooks/python:"*) ;;
    *) export PYTHONPATH="$hooks/python${PYTHONPATH:+:$PYTHONPATH}" ;;
    esac
    ;;
esac
exec "$program" "$@"

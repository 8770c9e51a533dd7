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

case $name in
node)
    case ${NODE_OPTIONS:-} in
    *"$hooks/node.cjs"*) ;;
    *) export NODE_OPTIONS="${NODE_OPTIONS:-} --require \"$hooks/node.cjs\"" ;;
    esac
    ;;
go)
    if [ "${1:-}" = test ]; then
        # The variable hides what `go env -w` has stored.
        [ "${GOFLAGS:-}" != "${YONABE_GOFLAGS:-}" ] || GOFLAGS=$(GOFLAGS='' "$program" env GOFLAGS)
        export GOFLAGS="${GOFLAGS:-} ${YONABE_GOFLAGS:-}"
    fi
    ;;
cargo)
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
    ;;
*)
    case :${PYTHONPATH:-}: in
    *":$hooks/python:"*) ;;
    *) export PYTHONPATH="$hooks/python${PYTHONPATH:+:$PYTHONPATH}" ;;
    esac
    ;;
esac
exec "$program" "$@"

#!/bin/sh
# Stands in for an agent, under any name. Run n plays $WORLD/script-n, or else the last script.
if [ "$1" = --version ]; then
    cat "$WORLD/version" 2>/dev/null || echo '2.1.358 (stand-in)'; exit
fi
if [ "$1 $2" = 'auth status' ]; then
    cat "$WORLD/login" 2>/dev/null
    [ ! -f "$WORLD/logged-out" ]; exit
fi

# A reviewer is known by the answer that it is asked for. Its files begin with "review-".
prefix=
case "$* $(cat "${YONABE_SCHEMA:-/dev/null}")" in *'"must_fix"'*) prefix=review- ;; esac
echo "$YONABE_TASK_ID" >>"$WORLD/${prefix}runs"
run=$(($(wc -l <"$WORLD/${prefix}runs")))
printf '%s\n' "$@" >"$WORLD/${prefix}args-$run"
env >"$WORLD/${prefix}env-$run"
cat >"$WORLD/${prefix}prompt-$run"

while [ $# -gt 0 ]; do
    [ "$1" = --permission-mode ] && mode=$2
    [ "$1" = --plugin-dir ] && plugin=$2
    shift
done
# Claude Code's events: init [MODE], ran COMMAND, say TEXT, result COST.
init() {
    printf '{"type":"system","subtype":"init","session_id":"%ss%s",' "$prefix" "$run"
    printf '"permissionMode":"%s","apiKeySource":"none","skills":[%s]}\n' "${1:-$mode}" "$(skills)"
}
skills() { [ -z "$plugin" ] || printf '"skills:%s"' "$(ls "$plugin/skills")"; }
ran() {
    printf '{"type":"assistant","message":{"content":[{"type":"tool_use","name":"Bash",'
    printf '"input":{"command":"%s"}}]}}\n' "$1"
}
say() { printf '{"type":"assistant","message":{"content":[{"type":"text","text":"%s"}]}}\n' "$1"; }
result() {
    printf '{"type":"result","subtype":"success","is_error":false,"num_turns":2,'
    printf '"total_cost_usd":%s%s}\n' "$1" "$2"
}
# answer JSON [COST]: a whole run that gives structured output.
answer() { init; result "${2:-0.1}" ",\"structured_output\":$1"; }

# quota STATUS FIVE_HOUR WEEKLY RESET [MORE]: fractions, and one Unix time for both resets.
quota() {
    printf '{"type":"rate_limit_event","rate_limit_info":{"status":"%s",' "$1"
    printf '"resetsAt":%s%s,"unifiedWindows":{' "$4" "$5"
    printf '"five_hour":{"utilization":%s,"resetsAt":%s},' "$2" "$4"
    printf '"seven_day":{"utilization":%s,"resetsAt":%s}}}}\n' "$3" "$4"
}
# ending NAME: a captured result, on one line.
ending() { tr -d '\n' <"$SAMPLES/claude/results/$1.json"; echo; }

if [ -z "$prefix" ]; then
    script=$WORLD/script-$run
    [ -f "$script" ] || script=$WORLD/script-last
    . "$script"
elif [ -f "$WORLD/review-script" ]; then
    . "$WORLD/review-script"
elif [ -n "$YONABE_SCHEMA" ]; then
    echo '{"findings": []}'
else
    answer '{"findings": []}' 0
fi

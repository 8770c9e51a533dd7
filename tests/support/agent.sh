#!/bin/sh
# Stands in for an agent, under any name. Run n plays $WORLD/script-n, or else the last script.
if [ "$1" = --version ]; then echo '2.1.358 (stand-in)'; exit; fi
if [ "$1 $2" = 'auth status' ]; then [ ! -f "$WORLD/logged-out" ]; exit; fi
echo "$YONABE_TASK_ID" >>"$WORLD/runs"
run=$(($(wc -l <"$WORLD/runs")))
printf '%s\n' "$@" >"$WORLD/args-$run"
env >"$WORLD/env-$run"
cat >"$WORLD/prompt-$run"

while [ $# -gt 0 ]; do
    [ "$1" = --permission-mode ] && mode=$2
    [ "$1" = --plugin-dir ] && plugin=$2
    shift
done
# Claude Code's events: init [MODE], say TEXT, result COST.
init() { printf '{"type":"system","subtype":"init","session_id":"s%s","permissionMode":"%s","apiKeySource":"none","skills":[%s]}\n' "$run" "${1:-$mode}" "$(skills)"; }
skills() { [ -z "$plugin" ] || printf '"skills:%s"' "$(ls "$plugin/skills")"; }
say() { printf '{"type":"assistant","message":{"content":[{"type":"text","text":"%s"}]}}\n' "$1"; }
result() { printf '{"type":"result","subtype":"success","is_error":false,"num_turns":2,"total_cost_usd":%s}\n' "$1"; }
# answer JSON: a whole run that gives structured output, for ten cents.
answer() { init; printf '{"type":"result","subtype":"success","is_error":false,"num_turns":2,"total_cost_usd":0.1,"structured_output":%s}\n' "$1"; }

# quota STATUS FIVE_HOUR WEEKLY RESET [MORE]: fractions, and one Unix time for both resets.
quota() {
    printf '{"type":"rate_limit_event","rate_limit_info":{"status":"%s","resetsAt":%s%s,"unifiedWindows":{' "$1" "$4" "$5"
    printf '"five_hour":{"utilization":%s,"resetsAt":%s},"seven_day":{"utilization":%s,"resetsAt":%s}}}}\n' "$2" "$4" "$3" "$4"
}
# ending NAME: a captured result, on one line.
ending() { tr -d '\n' <"$SAMPLES/claude/results/$1.json"; echo; }

script=$WORLD/script-$run
[ -f "$script" ] || script=$WORLD/script-last
. "$script"

#!/bin/sh
# Brings in the hidden tests, runs them in the current folder, and grades their JUnit report against
# config.json. Outside a container, yonabe sets the VERIFIER_ variables and does the grading itself,
# with or without a report.
tests=$(cd "$(dirname "$0")" && pwd)
logs=${VERIFIER_LOGS:-/logs/verifier}
mkdir -p "$logs/junit"

if [ "${VERIFIER_HIDDEN_TESTS:-yes}" = yes ]; then
    tar -xmof "$tests/hidden.tar" || { echo -1 >"$logs/reward.txt"; exit 1; }
{%- if removed %}
    rm -f -- {{ removed }}
{%- endif %}
fi

export JUNIT="$logs/junit/report.xml"
export JEST_JUNIT_OUTPUT_FILE="$JUNIT" GOTESTSUM_JUNITFILE="$JUNIT"
export PYTEST_ADDOPTS="--junitxml=\"$JUNIT\" --continue-on-collection-errors"
# Python would take a file that changed within a second for unchanged.
export PYTHONDONTWRITEBYTECODE=1
{%- if setup %}

# The change may have added a dependency.
{% if manifests %}git diff --quiet "$(git rev-list --max-parents=0 HEAD)" -- {{ manifests }} || {% endif %}sh -c {{ setup }}
{%- endif %}
{% if reports %}
rm -f {{ reports }}
{%- endif %}
sh -c {{ command }}
{%- if reports %}
count=0
for report in {{ reports }}; do
    count=$((count + 1))
    [ ! -f "$report" ] || cp "$report" "$logs/junit/$count.xml"
done
{%- endif %}

[ "${VERIFIER_GRADES:-yes}" = no ] || python3 "$tests/grade.py" "$logs"

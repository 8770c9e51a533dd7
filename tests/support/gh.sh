#!/bin/sh
# Stands in for gh. Each PR is a folder under $WORLD/prs. The real gh is tested in tests/real.
prs=$WORLD/prs
mkdir -p "$prs"
echo "$*" >>"$WORLD/gh-calls"
if [ -f "$WORLD/gh-error" ]; then cat "$WORLD/gh-error" >&2; exit 1; fi

if [ "$1 $2" = 'auth token' ]; then cat "$WORLD/gh-token"; exit; fi

# reply FILE DEFAULT [BEFORE AFTER]
reply() {
    printf 'HTTP/2.0 200 OK\n\r\n%s' "$3"
    cat "$1" 2>/dev/null || printf %s "$2"
    printf %s "$4"
}
field() { printf %s "$input" | sed "s/.*\"$1\":\"\([^\"]*\).*/\1/"; }
statuses() {
    for pr in "$prs"/*; do
        read -r state <"$pr/state"; read -r base <"$pr/base"
        printf '"n%s":{"number":%s,' "${pr##*/}" "${pr##*/}"
        [ ! -f "$pr/merged" ] || cat "$pr/merged"
        printf '"state":"%s","baseRefName":"%s"},' "$state" "$base"
    done
}
if [ "$1" = api ]; then
    input=$(cat) path=${2#repos/acme/shop/}
    path=${path%%\?*}
    number=${path#*/}
    pr=$prs/${number%%/*}
    data='{"data":{"repository":{'
    case "$5 $path $input" in
        *'pullRequest(number'*) reply '' "$data$(statuses)\"n\":null}}}" ;;
        *'issue(number'*) reply "$WORLD/closed-issues" '' "$data" '}}}' ;;
        *statusCheckRollup*) reply "$WORLD/checks/$(field commit)" '[]' \
            "$data"'"object":{"statusCheckRollup":{"contexts":{"nodes":' '}}}}}}' ;;
        'GET pulls/'*) reply "$pr/${path##*/}" '[]' ;;
        'GET issues/'*) reply "$WORLD/$path" ;;
        'PATCH pulls/'*) field base >"$pr/base"; reply '' '{}' ;;
        'POST issues/'*) printf '%s\n' "$input" >>"$pr/notes"; reply '' '{}' ;;
    esac
    exit
fi

verb=$2 subject=$3
while [ $# -gt 0 ]; do
    case $1 in
        --head) head=$2 ;; --base) base=$2 ;; --title) title=$2 ;; --draft) draft=true ;;
    esac
    shift
done
quoted() {
    printf '"'
    sed 's/\\/\\\\/g; s/"/\\"/g; s/	/\\t/g' "$1" | awk 'NR > 1 { printf "\\n" } { printf "%s", $0 }'
    printf '"'
}
json() {
    printf '{"url":"https://github.com/acme/shop/pull/%s",' "${1##*/}"
    printf '"state":%s,"title":%s,' "$(quoted "$1/state")" "$(quoted "$1/title")"
    printf '"body":%s%s}' "$(quoted "$1/body")" "$(cat "$1/more" 2>/dev/null)"
}

case $verb in
    list)
        printf '['
        for pr in "$prs"/*; do
            [ "$(cat "$pr/head" 2>/dev/null)" = "$head" ] || continue
            printf '%s' "$comma"; json "$pr"; comma=,
        done
        echo ']' ;;
    create)
        if [ -f "$WORLD/gh-create-error" ]; then cat "$WORLD/gh-create-error" >&2; exit 1; fi
        # Like GitHub, it makes a PR whole or not at all. Unlike GitHub, it allows a second.
        new=$(mktemp -d "$WORLD/new-pr.XXXXXX")
        cat >"$new/body"
        printf '%s\n' "$title" >"$new/title"
        case $head in *:*)
            echo ",\"isCrossRepository\":true,\"headRepositoryOwner\":{\"login\":\"${head%:*}\"}" \
                >"$new/more"
        esac
        echo "${head#*:}" >"$new/head"; echo "$base" >"$new/base"
        echo "$draft" >"$new/draft"; echo OPEN >"$new/state"
        number=$(($(ls "$prs" | wc -l) + 1))
        while ! ln -sn "$new" "$prs/$number" 2>/dev/null; do number=$((number + 1)); done
        echo "https://github.com/acme/shop/pull/$number" ;;
    ready) echo false >"$prs/$subject/draft" ;;
    reopen) echo OPEN >"$prs/$subject/state" ;;
    edit) cat >"$prs/$subject/body"; printf '%s\n' "$title" >"$prs/$subject/title" ;;
esac

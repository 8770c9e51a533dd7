#!/bin/sh
# Stands in for gh. Each PR is a folder under $WORLD/prs. The real gh is tested in tests/real.
prs=$WORLD/prs
mkdir -p "$prs"
echo "$*" >>"$WORLD/gh-calls"
if [ -f "$WORLD/gh-error" ]; then cat "$WORLD/gh-error" >&2; exit 1; fi

if [ "$1" = api ]; then cat "$WORLD/line-comments" 2>/dev/null || echo '[]'; exit; fi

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
    view) json "$prs/${subject##*/}" ;;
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
        mv "$new" "$prs/$number"
        echo "https://github.com/acme/shop/pull/$number" ;;
    reopen) echo OPEN >"$prs/$subject/state" ;;
    edit) cat >"$prs/$subject/body"; printf '%s\n' "$title" >"$prs/$subject/title" ;;
esac

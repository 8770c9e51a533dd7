# full_disk.sh FOLDER STEP: runs one task on a small file system that fills up at STEP, frees it,
# ticks again and prints the task. It needs a mount namespace of its own.
set -eu
export DISK=$1 STEP=$2 YONABE_HOME=$1/home
mount -t tmpfs -o size=4m tmpfs "$DISK"
git clone -q . "$DISK/repo"
cd "$DISK/repo"
git remote remove origin

# fill STEP fills the disk, the first time that it is called for the chosen step.
fill='fill() { if [ $1 = $STEP ] && mkdir "$DISK.filled" 2>/dev/null; then '
fill=$fill'cat /dev/zero >"$DISK/ballast" 2>/dev/null || true; fi; }'
mkdir "$YONABE_HOME"
printf '%s\n' "$fill" "echo >>'$DISK.runs'; sed -i 's/a - b/a + b/' calc.py" \
    "yonabe done --summary Fixed; fill agent" >"$DISK.agent"
printf '%s\n' 'night.agent = "script"' 'night.keep_awake = false' \
    "agents.script.command = ['sh', '$DISK.agent']" >"$YONABE_HOME/config.toml"
yonabe queue add Fix --id t --now --setup "$fill; fill setup; cp calc.py built" \
    --check "$fill; fill check; cp calc.py scratch && grep -q 'a + b' scratch" >&2

eval "$fill"
fill before
yonabe tick >&2 || true
rm "$DISK/ballast"
YONABE_NOW=$(date -u -d '+15 min' +%FT%TZ) yonabe tick >&2
yonabe queue show t --json

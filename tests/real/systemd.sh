#!/bin/sh
# Runs a command beside a real `systemd --user`. Call it as root of a new mount namespace.
set -eu
export XDG_RUNTIME_DIR=/run/user/1000
if [ "$(id -u)" = 0 ]; then
    mount -t tmpfs tmpfs /run
    mkdir -p /run/systemd/system $XDG_RUNTIME_DIR
    # It gets a stand-in for the first version of cgroups, and so touches none of the machine's.
    mount -t tmpfs tmpfs /sys/fs/cgroup
    own=$(sed -n 's/^[0-9]*:name=systemd://p' /proc/self/cgroup)
    for group in . init.scope app.slice app.slice/yonabe.service; do
        mkdir -p "/sys/fs/cgroup/systemd$own/$group"
        ln -s /dev/null "/sys/fs/cgroup/systemd$own/$group/cgroup.procs"
    done
    exec unshare --map-user=1000 --map-group=1000 sh "$0" "$@"
fi
env -i HOME="$HOME" XDG_RUNTIME_DIR=$XDG_RUNTIME_DIR SYSTEMD_LOG_TARGET=console \
    /usr/lib/systemd/systemd --user --unit=basic.target >&2 &
trap "kill -KILL $!" EXIT
timeout 60 sh -c 'until systemctl --user is-active --quiet basic.target; do sleep 0.1; done'
"$@"

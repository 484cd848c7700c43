#!/bin/sh
# For new mount and cgroup namespaces: shows the process's own cgroup as the top of the tree, then runs the arguments.
set -eu
# The kernel refuses a cgroup2 mount directly on top of another.
mount -n -t tmpfs tmpfs /sys/fs/cgroup
mount -n -t cgroup2 cgroup2 /sys/fs/cgroup
exec "$@"

#!/bin/sh
# Runs its arguments as root of a new user namespace, which has the user's subordinate ids from 1 up.
# `unshare --map-auto` does the same, but only from util-linux 2.38 on.
set -eu
user=$(id -un) uid=$(id -u) outer=$(readlink /proc/$$/ns/user)
range() { grep -m 1 -E "^($user|$uid):" "$1" | cut -d : -f 2,3 | tr : ' '; }
(
  while [ "$(readlink /proc/$$/ns/user)" = "$outer" ]; do sleep 0.01; done
  newuidmap $$ 0 "$uid" 1 1 $(range /etc/subuid) && newgidmap $$ 0 "$(id -g)" 1 1 $(range /etc/subgid) || kill $$
) &
exec unshare --user sh -c 'until grep -q . /proc/self/gid_map; do sleep 0.01; done; exec "$@"' sh "$@"

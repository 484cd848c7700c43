#!/bin/sh
# Stands in for `docker` or `podman` under the real `kind`. A container is a file, and every cluster's API server is
# the one that the test names. A cluster whose name starts with "broken" fails, and one with "stuck" never boots.
PATH=/usr/bin:/bin
here=$(dirname "$0")
engine=$(basename "$0")
echo "$engine $*" | tr '\n' ' ' | sed 's/$/\n/' >>"$here/calls"
[ -e "$here/stopped" ] && echo "Cannot connect to the $engine daemon" >&2 && exit 1
for last; do :; done

case "$*" in
-v | --version) [ "$engine" = docker ] && echo 'Docker version 28.0.0' || echo 'podman version 5.4.0' ;;
info*json*) echo '{"CgroupVersion": "2", "host": {"cgroupVersion": "v2"}}' ;;
info*) ;;
network\ ls*) echo kind ;;
network\ inspect*) echo '[{"Id": "kind"}]' ;;
volume\ create*) echo volume ;;
ps*)
  cluster=$(echo "$*" | sed -n 's/.*kind.cluster=\([^ ]*\).*/\1/p')
  for file in "$here"/containers/*; do
    [ -e "$file" ] || continue
    if [ -z "$cluster" ]; then cat "$file"; elif grep -qx "$cluster" "$file"; then basename "$file"; fi
  done 2>/dev/null
  ;;
run*)
  name=$(echo "$*" | sed 's/.*--name \([^ ]*\).*/\1/')
  case $name in broken*) echo 'no space left on device' >&2 && exit 125 ;; esac
  echo "$*" | sed 's/.*kind.cluster=\([^ ]*\).*/\1/' >"$here/containers/$name"
  ;;
build*) cp "$last/Dockerfile" "$here" ;;
save*) [ ! -e "$here/image.tar" ] || cp "$here/image.tar" "$3" ;;
image\ inspect*RepoDigests*) echo "[\"${last%:*}@sha256:pushed\"]" ;;
rm\ *) for name; do rm -f -- "$here/containers/$name"; done ;;
logs*)
  case $last in stuck*) for _ in $(seq 600); do [ -e "$here/containers/$last" ] && sleep 0.2; done ;; esac
  echo 'Reached target Multi-User System.'
  ;;
inspect*kind.role*) case $last in *control-plane) echo control-plane ;; *) echo worker ;; esac ;;
inspect*desktop*) echo ;;
inspect*HostIp*) printf '127.0.0.1\t%s\n' "$(cat "$here/port")" ;;
inspect*json*Ports*) echo "{\"6443/tcp\": [{\"HostIp\": \"127.0.0.1\", \"HostPort\": \"$(cat "$here/port")\"}]}" ;;
inspect*IPAddress*) echo '192.0.2.2,' ;;
exec*cat\ /kind/version) echo v1.34.3 ;;
exec*admin.conf) cat "$here/admin.conf" ;;
exec*containerd\ config\ dump) printf 'version = 2\n[plugins."io.containerd.grpc.v1.cri".containerd]\nsnapshotter = "overlayfs"\n' ;;
exec*images\ import*) cat >>"$here/loaded" ;;
exec*\ -i\ * | exec*--interactive*) cat >/dev/null ;;
esac
exit 0

#!/usr/bin/env bash
# Runs test/node in private namespaces. Arguments go to vitest.
set -euo pipefail
cd "$(dirname "$0")/../.."

if [ "$(uname -s)" != Linux ] || [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
  echo 'lullplane: test:node starts a real kubelet, so it needs root on Linux with apt (Debian or Ubuntu)' >&2
  exit 1
fi
bash test/node/install.sh
if ! unshare --user --map-root-user --net --mount --pid --fork --mount-proc true 2>/dev/null; then
  echo 'lullplane: test:node needs user, network, mount and PID namespaces, and this system refuses them' >&2
  exit 1
fi

# unshare maps a range of IDs only if /etc/subuid grants it, so the child waits for this shell to write the maps.
# Each link of the chain dies with its parent, and the end of process 1 ends everything in the namespaces.
unshare --user bash -c '
  until [ "$(id -u):$(id -g)" = 0:0 ]; do kill -0 $PPID || exit 1; sleep 0.05; done
  exec setpriv --pdeathsig KILL unshare --net --mount --pid --uts --ipc --mount-proc --kill-child "$@"
' bash bash test/node/inside.sh "$@" &
child=$!
trap 'kill -KILL $child' INT TERM
while [ "/proc/$child/ns/user" -ef /proc/self/ns/user ]; do sleep 0.05; done
echo '0 0 65536' >"/proc/$child/uid_map"
echo '0 0 65536' >"/proc/$child/gid_map"
wait $child

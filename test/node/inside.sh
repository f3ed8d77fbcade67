#!/usr/bin/env bash
# Process 1 of the namespaces that run.sh makes: shields the host from the node, then runs the tests.
set -euo pipefail
[ $$ = 1 ] || { echo 'lullplane: start this with npm run test:node' >&2; exit 1; }

for directory in /run /var/log /var/lib; do mount -t tmpfs -o mode=755 tmpfs $directory; done
export TMPDIR=/run/tmp
mkdir -m 1777 $TMPDIR

findmnt --list --noheadings --types cgroup,cgroup2 --output TARGET | while read -r target; do
  mount -o remount,bind,ro "$target"
done
# The kubelet tunes these, and no namespace has its own.
for directory in /proc/sys/kernel /proc/sys/vm; do mount --bind -o ro $directory $directory; done

ip link set lo up

# Not exec: this shell reaps the orphans that containerd's shims leave.
PATH=$PATH:/usr/sbin LULLPLANE_PRIVATE_NODE=true vitest run --mode node --maxWorkers 1 "$@" &
wait $!

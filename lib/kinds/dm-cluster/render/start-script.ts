// POSIX sh, as the image has only busybox. Whatever is put into the text has been checked by the schema.
import { posix } from 'node:path';
import {
  CLIENT_PORT,
  type Component,
  dataDirectory,
  GRANT,
  MASTER,
  PEER_PORT,
  peerService,
  setName,
} from '../names.ts';
import type { Spec } from '../schema.ts';

export const schemeOf = ({ tlsCluster }: Spec): string => (tlsCluster?.enabled ? 'https' : 'http');

const preamble = (cluster: string, component: Component) => `#!/bin/sh
set -u

pod="\${POD_NAME:-$HOSTNAME}"
host="$pod.${peerService(cluster, component)}"

# Sets $value to an annotation of this pod. The file is data, and is never executed.
read_annotation() {
  value=
  [ -r /etc/podinfo/annotations ] || return 0
  while IFS= read -r line || [ -n "$line" ]; do
    case "$line" in
      "$1"=\\"*\\")
        value=\${line#*=\\"}
        value=\${value%\\"}
        ;;
    esac
  done < /etc/podinfo/annotations
}

# As process 1, a shell ignores any signal that it does not trap.
trap 'exit 0' TERM INT

read_annotation runmode
if [ "$value" = debug ]; then
  echo "runmode is debug: ${component} is not started"
  while :; do sleep 1; done
fi
`;

const master = (cluster: string, spec: Spec) => `
data="${posix.join(dataDirectory(MASTER), spec.master.dataSubDir ?? '')}"

# Without either flag, or with the wrong one, an empty master would found a second cluster.
if [ -d "$data/member/wal" ] || [ -f "$data/join" ]; then
  start="--join=${schemeOf(spec)}://${setName(cluster, MASTER)}:${CLIENT_PORT[MASTER]}"
else
  echo "the data directory is empty: waiting for the annotation ${GRANT}"
  while :; do
    read_annotation ${GRANT}
    case "$value" in
      --join=?* | --initial-cluster="$pod"=?*) break ;;
    esac
    sleep 1
  done
  start=$value
fi

tries=0
until getent hosts "$host" > /dev/null 2>&1 || nslookup "$host" > /dev/null 2>&1; do
  tries=$((tries + 1))
  if [ "$tries" -gt 30 ]; then
    echo "$host does not resolve; starting all the same"
    break
  fi
  sleep 1
done

echo "starting dm-master with $start"
exec /dm-master \\
  --name="$pod" \\
  --data-dir="$data" \\
  --peer-urls=${schemeOf(spec)}://0.0.0.0:${PEER_PORT} \\
  --advertise-peer-urls="${schemeOf(spec)}://$host:${PEER_PORT}" \\
  --master-addr=:${CLIENT_PORT[MASTER]} \\
  --advertise-addr="$host:${CLIENT_PORT[MASTER]}" \\
  --config=/etc/dm-master/dm-master.toml \\
  "$start"
`;

const worker = (cluster: string) => `
echo "starting dm-worker"
exec /dm-worker \\
  --name="$pod" \\
  --join=${setName(cluster, MASTER)}:${CLIENT_PORT[MASTER]} \\
  --advertise-addr="$host:${CLIENT_PORT['dm-worker']}" \\
  --worker-addr=0.0.0.0:${CLIENT_PORT['dm-worker']} \\
  --config=/etc/dm-worker/dm-worker.toml
`;

export const renderStartScript = (cluster: string, spec: Spec, component: Component): string =>
  preamble(cluster, component) + (component === MASTER ? master(cluster, spec) : worker(cluster));

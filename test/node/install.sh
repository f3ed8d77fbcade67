#!/usr/bin/env bash
# Installs the Debian packages that a node needs, and starts none of their services.
set -euo pipefail

# By program, as Docker's own packages bring containerd and runc under another name.
missing=()
need() { command -v "$1" >/dev/null || missing+=("$2"); }
need containerd containerd
need runc runc
need /usr/lib/cni/bridge containernetworking-plugins
need docker-registry docker-registry
compgen -G '/usr/lib/postgresql/*/bin/postgres' >/dev/null || missing+=(postgresql)
need ip iproute2
need /usr/sbin/dnsmasq dnsmasq-base
[ "$(dpkg-query -W -f '${db:Status-Status}' busybox-static 2>/dev/null)" = installed ] || missing+=(busybox-static)
[ ${#missing[@]} -gt 0 ] || exit 0

echo "Installing ${missing[*]} with apt-get (once)" >&2
# Packages ask policy-rc.d before they start a service. Only this mount namespace sees the one that says no.
policy=/usr/sbin/policy-rc.d
refusal=$(mktemp)
placeholder=
trap 'rm -f "$refusal" $placeholder' EXIT
printf '#!/bin/sh\nexit 101\n' >"$refusal"
chmod +x "$refusal"
[ -e $policy ] || { placeholder=$policy && touch $policy; }

export DEBIAN_FRONTEND=noninteractive
apt-get update -qq
unshare --mount sh -c 'mount --bind "$1" "$2" && shift 2 && exec "$@"' sh "$refusal" $policy \
  apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=120 "${missing[@]}" >/dev/null

# Nor should they start at the next boot: the registry would listen on every interface.
for package in "${missing[@]}"; do
  case $package in
    containerd | docker-registry | postgresql) if command -v systemctl >/dev/null; then systemctl --quiet disable "$package"; fi ;;
  esac
done

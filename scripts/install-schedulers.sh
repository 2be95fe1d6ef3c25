#!/usr/bin/env bash
# Installs the Kubernetes control plane and the Slurm that the gate's engine tests start. Needs root on Debian.
set -euo pipefail
cd "$(dirname "$0")/.."

# micromamba makes .tools only where nothing is in its way, so that comes first.
bash scripts/install-engines.sh

# A prefix of their own, so that installing them never changes the other tools.
prefix=$PWD/.tools/kubernetes
if [[ ! -x $prefix/bin/etcd || ! -x $prefix/bin/kube-apiserver || ! -x $prefix/bin/kubectl ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "micromamba is needed to install etcd and Kubernetes. Install it, or put those programs in $prefix/bin." >&2
    exit 1
  fi
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    etcd 'kubernetes-server=1.34' 'kubernetes-client=1.34'
fi

# program:package, from Debian
tools=(slurmctld:slurmctld slurmd:slurmd sbatch:slurm-client munged:munge ip:iproute2 openssl:openssl curl:curl ps:procps busybox:busybox)
missing=()
for tool in "${tools[@]}"; do
  PATH=$PATH:/usr/sbin:/sbin command -v "${tool%%:*}" >/dev/null || missing+=("${tool#*:}")
done
if ((${#missing[@]} > 0)); then
  apt-get update --quiet=2
  DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet=2 --no-install-recommends "${missing[@]}"
fi

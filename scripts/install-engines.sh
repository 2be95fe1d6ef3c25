#!/usr/bin/env bash
# Installs the real tools that `npm run test:engines` runs into .tools/.
set -euo pipefail
cd "$(dirname "$0")/.."

# program:package, from conda-forge
tools=(act:act actionlint:actionlint shellcheck:shellcheck zizmor:zizmor)

missing=()
for tool in "${tools[@]}"; do
  [[ -x .tools/bin/${tool%%:*} ]] || missing+=("${tool#*:}")
done
if ((${#missing[@]} > 0)); then
  if ! command -v micromamba >/dev/null; then
    echo "micromamba is needed to install ${missing[*]}. Install it, or put those programs in .tools/bin." >&2
    exit 1
  fi
  if [[ -d .tools/conda-meta ]]; then verb=install; else verb=create; fi
  micromamba "$verb" --yes --quiet --prefix "$PWD/.tools" --override-channels --channel conda-forge "${missing[@]}"
fi

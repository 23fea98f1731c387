#!/bin/bash
# Installs what web/package-lock.json lists, unless that is there already.
set -euo pipefail
cd "$(dirname "$0")/../web"

command -v npm >/dev/null || ../scripts/install-packages.sh npm
cmp -s package-lock.json node_modules/installed.json && exit
npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >&2
cp package-lock.json node_modules/installed.json

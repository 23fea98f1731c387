#!/bin/bash
# 20,000 tasks through three sites under real faults, as docs/faults.md describes. Run as root.
set -euo pipefail
[[ $# == 1 ]] || { echo "usage: $0 BUILD_DIR" >&2; exit 2; }
[[ $EUID == 0 ]] || { echo "$0: needs root, to make namespaces and small disks" >&2; exit 1; }
bin=$(realpath "$1/bin")

cd "$(dirname "$0")/../.."
scripts/install-packages.sh test
SHEAF_BIN=$bin SHEAF_SOAK_TASKS=${SHEAF_SOAK_TASKS:-20000} \
    /usr/bin/python3 -m pytest tests/e2e/test_soak.py -rs

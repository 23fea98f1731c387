#!/bin/bash
# Plays far more seeds of the fault simulation than `make test` does.
set -euo pipefail
[[ $# == 1 ]] || { echo "usage: $0 BUILD_DIR" >&2; exit 2; }
ninja -C "$1" --quiet faults_test
SHEAF_SEEDS=100000 "$1/tests/faults_test" --gtest_filter=Simulation.NoPromiseIsBroken

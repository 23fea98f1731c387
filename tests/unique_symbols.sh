#!/bin/bash
# Fails if two of the static libraries define one function, of which the linker silently takes either.
set -euo pipefail
twice=$(nm --defined-only "$@" | awk '$2 == "T" { print $3 }' | sort | uniq -d | c++filt)
[[ -z $twice ]] || { printf 'defined twice:\n%s\n' "$twice" >&2; exit 1; }

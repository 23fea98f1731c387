#!/bin/bash
# Builds the oracle against HTCondor's ClassAd library, and prints where it is. Both are kept
# outside the checkout. Exits with 77 if the library is missing and cannot be fetched.
set -euo pipefail
source=$(dirname "$0")/oracle.cpp

version=25.7
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/sheaf/classads-$version
oracle=$prefix/bin/oracle-$(cat "$0" "$source" | sha256sum | cut -c1-12)

# Debian 12 has no HTCondor.
if [[ ! -e $prefix/lib/libclassad.so ]]; then
    if ! command -v micromamba >/dev/null; then
        echo "the reference library comes from conda-forge, and micromamba is not on PATH" >&2
        exit 77
    fi
    micromamba create --yes --quiet --prefix "$prefix" \
        --override-channels --channel conda-forge "htcondor-classads=$version" >&2 || exit 77
fi

if [[ ! -x $oracle ]]; then
    g++ -std=c++20 -isystem "$prefix/include" "$source" -o "$oracle.$$" \
        -L"$prefix/lib" -Wl,-rpath,"$prefix/lib" -lclassad
    mv "$oracle.$$" "$oracle"
fi
echo "$oracle"

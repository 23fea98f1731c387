#!/bin/bash
# Builds the oracle against HTCondor's libraries, and prints where it is. All of them are kept
# outside the checkout. Exits with 77 if the libraries are missing and cannot be fetched.
set -euo pipefail
source=$(dirname "$0")/oracle.cpp

version=25.7
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/sheaf/classad-oracle-$version
oracle=$prefix/bin/oracle-$(cat "$0" "$source" | sha256sum | cut -c1-12)

# Debian 12 has no HTCondor.
if [[ ! -e $prefix/.complete ]]; then
    if ! command -v micromamba >/dev/null; then
        echo "HTCondor's libraries come from conda-forge, and micromamba is not on PATH" >&2
        exit 77
    fi
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
        "htcondor-classads=$version" "libcondor_utils=$version" >&2 || exit 77
    touch "$prefix/.complete"
fi

if [[ ! -x $oracle ]]; then
    g++ -std=c++20 -isystem "$prefix/include" "$source" -o "$oracle.$$" \
        -L"$prefix/lib" -Wl,-rpath,"$prefix/lib" -lclassad "$prefix"/lib/libcondor_utils*.so
    mv "$oracle.$$" "$oracle"
fi
echo "$oracle"

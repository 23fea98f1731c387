#!/bin/bash
# Prints the path of a program from conda-forge, having installed it outside the checkout if need be.
set -euo pipefail

clients=()
case ${1:-} in
    # Debian 12 has no ruff, and each minor release changes its rules and its format.
    ruff) version=0.16 packages=(ruff) ;;
    # Debian's spends three quarters of its time in the system's headers, which this one skips.
    clang-tidy) version=22.1 packages=(clang-tools clang) ;;
    # The Python that has the clients which the stand-ins and TES are tested with.
    python) version=3.12 packages=(python) clients=(dask-jobqueue=0.9 parsl submitit=1.5 py-tes) ;;
    apptainer) version=1.4 packages=(apptainer) ;;
    # Not a program but a folder: the oldest glibc that the tarball runs on.
    sysroot) version=2.28 packages=(sysroot_linux-64) place=x86_64-conda-linux-gnu/sysroot ;;
    *) echo "usage: $0 ruff|clang-tidy|python|apptainer|sysroot" >&2; exit 2 ;;
esac
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/sheaf/${packages[0]}-$version
program=$prefix/${place:-bin/$1}

if [[ ! -x $program ]]; then
    if ! command -v micromamba >/dev/null; then
        echo "$1 comes from conda-forge, and micromamba is not on PATH to fetch it." >&2
        echo "Install micromamba, or put $1 $version at $program" >&2
        exit 1
    fi
    micromamba create --yes --quiet --prefix "$prefix" \
        --override-channels --channel conda-forge "${packages[@]/%/=$version}" "${clients[@]}" >&2
fi
echo "$program"

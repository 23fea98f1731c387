#!/bin/bash
# Writes BUILD_DIR/package/sheaf-VERSION-linux-x86_64.tar.gz, which runs wherever it is unpacked.
set -euo pipefail
[[ $# == 1 ]] || { echo "usage: $0 BUILD_DIR" >&2; exit 2; }
build=$(realpath "$1")
name=$("$build/bin/sheaf" --version | tr ' ' -)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
umask 022

cmake --install "$build" --prefix "$work/$name" --strip >/dev/null
install --strip "$build"/portable/{sheaf,sheafd} "$work/$name/bin"
"$(dirname "$0")/notices.sh" "$work/$name/share/doc/sheaf"
# The units would name this folder.
rm -r "${work:?}/$name/lib"

mkdir -p "$build/package"
tar -C "$work" --owner=0 --group=0 --mode=u=rwX,go=rX --sort=name \
    -czf "$build/package/$name-linux-$(uname -m).tar.gz" "$name"

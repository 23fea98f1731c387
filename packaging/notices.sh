#!/bin/bash
# Writes FOLDER/copyright, and beside it the notices that the licences of linked libraries ask for.
set -euo pipefail
[[ $# == 1 ]] || { echo "usage: $0 FOLDER" >&2; exit 2; }
here=$(dirname "$0")

install -m 644 "$here/debian/copyright" "$1"
for library in fmt tomlplusplus pcre2 zstd; do
    install -D -m 644 "/usr/share/doc/lib$library-dev/copyright" "$1/notices/$library"
done
for library in preact uplot; do
    install -m 644 "$here/../web/node_modules/$library/LICENSE" "$1/notices/$library"
done

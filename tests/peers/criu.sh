#!/bin/bash
# Installs Debian 13's CRIU, since Debian 12's cannot work without root, and prints its path. It
# goes under /usr, which is what a sandbox shows. Run as root.
set -euo pipefail
prefix=/usr/local/lib/sheaf-tests/criu
program=$prefix/usr/sbin/criu

if [[ ! -e $prefix/.complete ]]; then
    umask 022
    "$(dirname "$0")/trixie.sh" "$prefix" criu >&2
    libraries=$prefix/usr/lib/$(uname -m)-linux-gnu
    patchelf --set-interpreter "$(echo "$libraries"/ld-linux*)" "$program"
    patchelf --force-rpath --set-rpath "$libraries" "$program"
    touch "$prefix/.complete"
fi
echo "$program"

#!/bin/bash
# Writes BUILD_DIR/package/sheaf_VERSION_ARCH.deb. DEBFULLNAME and DEBEMAIL name its maintainer.
set -euo pipefail
[[ $# == 1 ]] || { echo "usage: $0 BUILD_DIR" >&2; exit 2; }
build=$(realpath "$1")
debian=$(realpath "$(dirname "$0")/debian")
version=$("$build/bin/sheaf" --version | cut -d' ' -f2)
maintainer="${DEBFULLNAME:-The Sheaf project} <${DEBEMAIL:-sheaf@maintainers.invalid}>"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
umask 022
root=$work/debian/sheaf
doc=$root/usr/share/doc/sheaf

DESTDIR=$root cmake --install "$build" --prefix /usr --strip >/dev/null
cd "$root"
strip --remove-section=.comment usr/bin/*
mv usr/lib lib
mv usr/share/zsh/{site-functions,vendor-completions}
rm "$doc/LICENSE"
"$debian/../notices.sh" "$doc"
install -D -m 644 "$debian/logrotate" etc/logrotate.d/sheaf
install -D -m 644 "$debian/lintian-overrides" usr/share/lintian/overrides/sheaf
printf 'sheaf (%s) unstable; urgency=medium\n\n  * Sheaf %s.\n\n -- %s  %s\n' \
    "$version" "$version" "$maintainer" "$(date -R)" >"$doc/changelog"
gzip -9n "$doc/changelog" usr/share/man/man1/*
chmod -R u=rwX,go=rX .

mkdir DEBIAN
install "$debian"/{postinst,prerm,postrm} DEBIAN
echo /etc/logrotate.d/sheaf >DEBIAN/conffiles
find lib usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums
cd "$work"
gzip -dc "$doc/changelog.gz" >debian/changelog
{ echo "Maintainer: $maintainer"; cat "$debian/control"; } >debian/control
dpkg-shlibdeps "$root"/usr/bin/{sheaf,sheafd}
# Linked in statically: glibc's licence asks for its source, and an update of OpenSSL for a rebuild.
sources=$(dpkg-query -Wf '${source:Package} (= ${source:Version}), ' libc6-dev libssl-dev)
dpkg-gencontrol -P"$root" -VBuilt-Using="${sources%, }"

mkdir -p "$build/package"
dpkg-deb --root-owner-group --build "$root" "$build/package" >/dev/null

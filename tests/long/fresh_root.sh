#!/bin/bash
# On a Debian 12 that has nothing else: the .deb, then the README's commands and `cmake --install`
# from a clone of what is committed. Each must run the example. Run as root.
set -euo pipefail
[[ $# == 1 ]] || { echo "usage: $0 BUILD_DIR" >&2; exit 2; }
build=$(realpath "$1")
cd "$(dirname "$0")/../.."
scripts/install-packages.sh lab

root=$(mktemp -d -t sheaf-root.XXXXXX)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"
debootstrap --variant=minbase bookworm "$root" >/dev/null
cp "$build"/package/*.deb "$root/tmp/sheaf.deb"
# npm is to reach its registry as it does here.
cp "${NODE_EXTRA_CA_CERTS:-/etc/ssl/certs/ca-certificates.crt}" "$root/srv/trusted.pem"
git clone --quiet --bare . "$root/srv/sheaf.git"
printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"

cat >"$root/trial" <<'END'
set -euo pipefail
draw() {
    cd "$(mktemp -d)"
    cp "$1"/share/doc/sheaf/examples/mandelbrot/* .
    "$1/bin/sheaf" up
    "$1/bin/sheaf" submit --wait render.sh
    picture=$("$1/bin/sheaf" submit --wait assemble.sh)
    (($("$1/bin/sheaf" logs "$picture" | wc -l) > 10))
    "$1/bin/sheaf" down
}
apt-get -qq update
apt-get -qq install --no-install-recommends /tmp/sheaf.deb >/dev/null
draw /usr
apt-get -qq purge sheaf >/dev/null
rm -r /var/lib/sheaf

apt-get -qq install --no-install-recommends git make ca-certificates >/dev/null
git clone --quiet file:///srv/sheaf.git /srv/clone
make -C /srv/clone demo
cmake --install /srv/clone/"${BUILD:-build}" --prefix /opt/sheaf >/dev/null
rm -r /srv/clone
draw /opt/sheaf
END

# It shares this machine's ccache, which saves most of the time if BUILD and CMAKE_FLAGS are as here.
cache=$(ccache --get-config cache_dir)
mkdir -p "$root/root/.cache/ccache"
unshare --mount --pid --fork sh -ec '
    mount --bind "$1" "$0/root/.cache/ccache"
    mount --rbind /dev "$0/dev"
    mount -t proc proc "$0/proc"
    shift
    exec chroot "$0" env -i "$@" bash /trial' "$root" "$cache" \
    HOME=/root PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive NODE_EXTRA_CA_CERTS=/srv/trusted.pem \
    BUILD="${BUILD:-build}" CMAKE_FLAGS="${CMAKE_FLAGS:-}" npm_config_registry="$(npm config get registry)"

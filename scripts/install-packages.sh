#!/bin/bash
# Installs whichever Debian packages of the named groups are missing. With none missing it is
# silent and needs no privileges.
set -euo pipefail
[[ $# -gt 0 ]] || { echo "usage: $0 GROUP..., such as build, test or lint" >&2; exit 2; }

# Debian 12's default Boost is too old, and later releases have no 1.81.
boost="libboost-json-dev libboost-url-dev"
if grep -qsx VERSION_CODENAME=bookworm /etc/os-release; then boost=${boost//-dev/1.81-dev}; fi

declare -A groups=(
    [build]="g++ make cmake ninja-build ccache mold $boost libfmt-dev libexpected-dev
        libtomlplusplus-dev libsqlite3-dev libssl-dev libgtest-dev libgmock-dev librapidcheck-dev
        libhwloc-dev libpcre2-dev libzstd-dev zlib1g-dev libpam0g-dev python3-pytest libfaketime procps sqlite3 tzdata"
    [test]="curl iproute2 openssl povray python3-jsonschema python3-yaml"
    [package]="dpkg-dev"
    [package-test]="busybox-static lintian man-db systemd zsh"
    [lab]="cpio debootstrap kmod zstd"
    [lab-test]="dnsmasq-base ipxe ipxe-qemu iproute2 qemu-system-x86"
    [chromium]="chromium fonts-inter"
    [prometheus]="prometheus"
    [npm]="npm"
    [lint]="git clang-format-19 mypy shellcheck"
    [test-long]="clang-19 libclang-rt-19-dev llvm-19"
    [slurm]="slurmctld slurmd slurm-client munge iproute2"
    [slurmdbd]="slurmdbd mariadb-server"
    [snakemake]="snakemake"
    [gridengine]="gridengine-master gridengine-exec gridengine-client iproute2"
    [gromacs]="gromacs"
    [mpi]="openmpi-bin libopenmpi-dev mpich libmpich-dev pvm pvm-dev"
    [sudo]="sudo"
    [socat]="socat openssl"
    [sshd]="openssh-server"
    [criu]="criu"
    [containers]="podman crun busybox-static"
    [trixie]="patchelf debian-archive-keyring"
)
# These start a system service when installed, whereas the tests run private copies.
declare -A services=([slurmctld]=slurmctld [slurmd]=slurmd [munge]=munge [openssh-server]=ssh
    [gridengine-master]=gridengine-master [gridengine-exec]=gridengine-exec [prometheus]=prometheus
    [slurmdbd]=slurmdbd [mariadb-server]=mariadb)

installed() { [[ $(dpkg-query -Wf '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

as_root() { if [[ $EUID == 0 ]]; then "$@"; else sudo "$@"; fi; }

apt_get() { as_root env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600 "$@"; }

refuse() {
    printf '%s\n' "$1" "  apt-get install --no-install-recommends ${missing[*]}" >&2
    exit 1
}

wanted=()
for group; do
    [[ -v groups[$group] ]] || { echo "$0: no group is called '$group'" >&2; exit 2; }
    read -ra packages <<<"${groups[$group]//$'\n'/ }"
    wanted+=("${packages[@]}")
done

if ! command -v apt-get >/dev/null; then
    echo "This system has no apt. If what follows fails, install its equivalents of these" \
        "Debian packages (Boost must be 1.81 or later): ${wanted[*]}" >&2
    exit 0
fi

missing=()
for package in "${wanted[@]}"; do installed "$package" || missing+=("$package"); done
[[ ${#missing[@]} -gt 0 ]] || exit 0

[[ $EUID == 0 ]] || command -v sudo >/dev/null ||
    refuse "Packages are missing, and there is no sudo. Ask an administrator to run:"

echo "Installing ${missing[*]}" >&2
apt_get update -qq

# Only one version of Boost's headers can be installed, and other work may need the present one.
displaced=$(apt-get install --simulate --no-install-recommends "${missing[@]}" |
    awk '$1 == "Remv" { printf " %s", $2 }')
[[ -z $displaced ]] ||
    refuse "Sheaf's packages conflict with:$displaced. To replace those, run as root:"

# Or it would set up a cell, and start it.
if [[ ${missing[*]} == *gridengine* ]]; then
    echo 'gridengine-common shared/gridengineconfig boolean false' | as_root debconf-set-selections
fi

apt_get install -y -qq --no-install-recommends --no-remove "${missing[@]}" >&2

for package in "${missing[@]}"; do
    if [[ -v services[$package] ]]; then
        as_root invoke-rc.d "${services[$package]}" stop >&2
        as_root update-rc.d "${services[$package]}" disable >&2
    fi
done

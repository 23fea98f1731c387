#!/bin/bash
# Builds what a lab's PCs boot over the network. docs/labs.md says how to serve it.
set -euo pipefail
here=$(realpath "$(dirname "$0")")

usage() {
    cat >&2 <<END
usage: $0 [OPTIONS] SHEAF.deb TOKEN_FILE FOLDER
  --config FILE     the nodes' settings
  --packages LIST   more of Debian's packages for jobs to use: python3,povray
  --until HH:MM     when the PCs restart, in this machine's time zone
  --mirror URL      Debian's, by default http://deb.debian.org/debian
END
    exit 2
}
refuse() { echo "$0: $1" >&2; exit 1; }

config=/dev/null packages='' until='' mirror=http://deb.debian.org/debian
words=$(getopt -n "$0" -o '' -l config:,packages:,until:,mirror: -- "$@") || usage
eval "set -- $words"
while [[ $1 != -- ]]; do printf -v "${1#--}" %s "$2"; shift 2; done
[[ $# == 4 ]] || usage
deb=$2 token=$3 out=$(realpath -m "$4")
[[ -z $until || $until =~ ^([01]?[0-9]|2[0-3]):[0-5][0-9]$ ]] || refuse "--until takes a time such as 07:00"
for file in "$deb" "$token" "$config"; do [[ -r $file ]] || refuse "cannot read $file"; done
grep -qi sheaf_node_ "$token" || refuse "$token has no token from \`sheaf invite node --diskless\`"
[[ $EUID == 0 ]] || refuse "debootstrap needs root"
"$here/../../scripts/install-packages.sh" lab

# Not in /tmp, which is often mounted nodev.
work=$(mktemp -d -p "${TMPDIR:-/var/tmp}" sheaf-lab.XXXXXX)
trap 'rm -rf --one-file-system "$work"' EXIT
root=$work/root
umask 022
inside() { chroot "$root" env -i PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive "$@"; }

make_system() {
    debootstrap --variant=minbase --components=main,non-free-firmware bookworm "$root" "$mirror" >"$work/log" ||
        { cat "$work/log"; refuse "debootstrap has failed"; }
    install -m 644 "$deb" "$root/tmp/sheaf.deb"
    printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"
    inside apt-get -qq update
    read -ra more <<<"${packages//,/ }"
    inside apt-get -qq install --no-install-recommends /tmp/sheaf.deb libhwloc15 kmod udev \
        systemd-sysv systemd-timesyncd "${more[@]}" >"$work/log" 2>&1 ||
        { cat "$work/log"; refuse "the packages cannot be installed"; }
    kernel=$(inside apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ { print $2 }')
    inside sh -c 'cd /tmp && apt-get -qq -o APT::Sandbox::User=root download "$0" systemd-resolved' "$kernel"
    # Last, because it takes over /etc/resolv.conf.
    dpkg-deb -x "$root"/tmp/systemd-resolved*.deb "$work/resolver"
    tar -C "$work/resolver" -c . | tar -C "$root" -x --keep-directory-symlink
    inside systemd-sysusers --root=/ >"$work/log" 2>&1
    ln -sf /run/systemd/resolve/resolv.conf "$root/etc/resolv.conf"
    dpkg-deb -x "$root"/tmp/linux-image*.deb "$work/kernel"
    rm -rf "$root"/{tmp/*,usr/sbin/policy-rc.d,usr/share/{doc,man,locale,info},var/{cache/apt,lib/apt/lists}/*}
}

# Debian builds every driver of a disk as a module, and the image gets none of them.
add_drivers() {
    local version drivers
    version=$(ls "$work/kernel/lib/modules")
    drivers=$work/kernel/lib/modules/$version/kernel/drivers
    depmod -b "$work/kernel" "$version"
    find "$drivers"/{net/{ethernet,phy,virtio_net.ko},virtio/virtio_pci.ko,acpi/button.ko,input/evdev.ko} \
        "$drivers"/{hid/{usbhid,hid-generic.ko},usb/host} -name '*.ko' -printf '%f\n' | sed 's/\.ko$//' |
        xargs modprobe -d "$work/kernel" -S "$version" -C /dev/null --all --show-depends |
        awk -v top="$work/kernel/" '$1 == "insmod" { print substr($2, length(top) + 1) }' | sort -u >"$work/modules"
    (cd "$work/kernel" && xargs cp --parents -t "$root/usr" lib/modules/*/modules.{builtin*,order} <"$work/modules")
    depmod -b "$root" "$version"
    ! grep -E '/drivers/(ata|block|md|mmc/host|nvme|scsi|usb/storage)/|mmc_block' <(find "$root/usr/lib/modules" -type f) ||
        refuse "a network driver, or a kernel among --packages, has brought in those drivers of disks"
}

configure() {
    cp -r --no-preserve=mode "$here/root/." "$root"
    install "$here/init" "$root/init"
    install -D -m 600 "$token" "$root/etc/sheaf/token"
    install -m 644 "$config" "$root/etc/sheaf/node.toml"
    cp --remove-destination /etc/localtime "$root/etc/localtime"
    # As Windows keeps it. A hardware clock in local time is also never written.
    printf '0.0 0 0\n0\nLOCAL\n' >"$root/etc/adjtime"
    echo pc >"$root/etc/hostname"
    # Each boot makes its own.
    : >"$root/etc/machine-id"
    inside systemctl --quiet enable systemd-networkd systemd-resolved sheaf-join
    [[ -n $until ]] || return 0
    echo "OnCalendar=$until" >>"$root/etc/systemd/system/sheaf-leave.timer"
    inside systemctl --quiet enable sheaf-leave.timer
}

make_system
add_drivers
configure
# The folder may be being served, so it changes only when the image is whole.
(cd "$root" && find . -print0 | cpio --quiet --null -o -H newc) | zstd -q -T0 -9 >"$work/initrd.img"
install -D -m 644 "$work"/kernel/boot/vmlinuz-* "$out/vmlinuz"
install -m 644 "$work/initrd.img" "$here/boot.ipxe" "$out"
ls "$out"/{boot.ipxe,vmlinuz,initrd.img}

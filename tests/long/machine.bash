# shellcheck shell=bash
# An emulated machine with Debian's cloud kernel. Fill $image, write its /init, and call `boot`.

[[ $(uname -m) == x86_64 ]] || { echo "skipped: the emulated machine is an x86-64"; exit 0; }

apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
[[ $EUID == 0 ]] || apt=(sudo "${apt[@]}")
kernel=${XDG_CACHE_HOME:-$HOME/.cache}/sheaf/vmlinuz-cloud
if [[ ! -s $kernel ]] || ! hash qemu-system-x86_64 busybox cpio 2>/dev/null; then
    "${apt[@]}" update
    packages=(qemu-system-x86 cpio)
    hash busybox 2>/dev/null || packages+=(busybox-static)
    "${apt[@]}" install -y --no-install-recommends --no-remove "${packages[@]}"
fi

work=$(mktemp -d -t sheaf-machine.XXXXXX)
trap 'rm -rf "$work"' EXIT

# The package is unpacked, not installed, so that this machine's own boot stays as it is.
if [[ ! -s $kernel ]]; then
    package=$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends: linux-image/ { print $2 }')
    (cd "$work" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$package")
    dpkg-deb --fsys-tarfile "$work"/*.deb | tar -xO --wildcards './boot/vmlinuz-*' >"$work/kernel"
    install -D -m 644 "$work/kernel" "$kernel"
fi

image=$work/image
mkdir -p "$image"/{bin,dev,etc,proc,sys,tmp}

# carry PROGRAM [PLACE] puts it in the image, with its libraries.
carry() {
    install -D "$1" "$image${2:-$1}"
    # A static program has none.
    for library in $(ldd "$1" 2>/dev/null | grep -o '/[^ ]*'); do install -D "$library" "$image$library"; done
}

# Fails unless the machine prints "verdict: passed". What it prints is left in $work/log.
boot() {
    chmod -R a+rX "$image"
    chmod +x "$image/init"
    (cd "$image" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/initrd"
    timeout 30m qemu-system-x86_64 -accel tcg -m 768 -nic none -display none -serial stdio -no-reboot \
        -kernel "$kernel" -initrd "$work/initrd" -append 'console=ttyS0 loglevel=1 panic=-1' \
        </dev/null | tee "$work/log"
    grep -q '^verdict: passed' "$work/log"
}

# The scripts are written for dash; busybox supplies the other commands.
carry "$(command -v busybox)" /bin/busybox
carry /bin/dash /bin/sh

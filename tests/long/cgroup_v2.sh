#!/bin/bash
# Runs the keeper's tests on a machine with only version 2 cgroups: Debian's cloud kernel, emulated.
set -euo pipefail
[[ $# == 1 ]] || { echo "usage: $0 BUILD_DIR" >&2; exit 2; }
build=$(realpath "$1")

[[ $(uname -m) == x86_64 ]] || { echo "skipped: the emulated machine is an x86-64"; exit 0; }

kernel=${XDG_CACHE_HOME:-$HOME/.cache}/sheaf/vmlinuz-cloud
if [[ ! -s $kernel ]] || ! hash qemu-system-x86_64 busybox cpio 2>/dev/null; then
    apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
    [[ $EUID == 0 ]] || apt=(sudo "${apt[@]}")
    "${apt[@]}" update
    packages=(qemu-system-x86 cpio)
    hash busybox 2>/dev/null || packages+=(busybox-static)
    "${apt[@]}" install -y --no-install-recommends --no-remove "${packages[@]}"
fi
ninja -C "$build" -j1 --quiet exec_test

work=$(mktemp -d -t sheaf-cgroup-v2.XXXXXX)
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
# The tests' scripts are written for dash; busybox supplies the other commands.
install -D "$(command -v busybox)" "$image/bin/busybox"
install -D /bin/dash "$image/bin/sh"
install -D "$build/bin/sheaf-keeper" "$image/build/bin/sheaf-keeper"
install -D "$build/tests/exec_test" "$image/build/tests/exec_test"
for program in "$image"/bin/* "$image"/build/*/*; do
    ldd "$program" 2>/dev/null | grep -o '/[^ ]*' || true  # A static program has none.
done | sort -u | while read -r library; do install -D "$library" "$image$library"; done
echo 'user:x:1000:1000::/tmp:/bin/sh' >"$image/etc/passwd"

cat >"$image/init" <<'EOF'
#!/bin/sh
export PATH=/bin
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mount -t tmpfs tmp /tmp
mount -t cgroup2 cgroup /sys/fs/cgroup
cd /sys/fs/cgroup
echo '+memory +cpu' >cgroup.subtree_control
tests="/build/tests/exec_test --gtest_brief=1 --gtest_color=no"
verdict=passed

# in_cgroup NAME OWNER COMMAND runs the command in a new cgroup, which it must leave as it was.
in_cgroup() {
    mkdir "$1" && chown -R "$2" "$1" &&
        sh -c 'echo 0 >"$0/cgroup.procs" && eval "$1"' "$1" "$3" &&
        ! grep -q . "$1/cgroup.subtree_control" && rmdir "$1"
}

echo "== as root, in the top cgroup"
# No root can take the place of an initial RAM disk, so there can be no sandboxes.
$tests "--gtest_filter=-By/Sandboxed.*" || verdict=failed
echo "== as an ordinary user, in a delegated cgroup"
in_cgroup delegated 1000 "exec su user -c 'exec $tests --gtest_filter=*/cgroups'" || verdict=failed
echo "== as root beside a shell, and so without controllers"
in_cgroup login 0 "$tests --gtest_filter=*/cgroups; exit \$?" || verdict=failed
find . -mindepth 1 -type d | grep . && verdict=failed
echo "verdict: $verdict"
poweroff -f
EOF
chmod -R a+rX "$image"
chmod +x "$image/init"
(cd "$image" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/initrd"

timeout 30m qemu-system-x86_64 -accel tcg -m 768 -nic none -display none -serial stdio -no-reboot \
    -kernel "$kernel" -initrd "$work/initrd" -append 'console=ttyS0 loglevel=1 panic=-1' \
    </dev/null | tee "$work/log"
grep -q '^verdict: passed' "$work/log"

# A skipped test passes, so check that each run had what it was meant to have.
if grep -E '^needs (a cgroup|to be root, in the top)' "$work/log" ||
    sed -n '/^== as an ordinary/,/^== as root/p' "$work/log" | grep '^needs the cpu controller'; then
    echo "tests that should have run were skipped" >&2
    exit 1
fi

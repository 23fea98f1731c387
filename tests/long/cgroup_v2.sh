#!/bin/bash
# Runs the keeper's tests on a machine with only version 2 cgroups: Debian's cloud kernel, emulated.
set -euo pipefail
[[ $# == 1 ]] || { echo "usage: $0 BUILD_DIR" >&2; exit 2; }
build=$(realpath "$1")

# shellcheck source=tests/long/machine.bash
source "$(dirname "$0")/machine.bash"
ninja -C "$build" -j1 --quiet exec_test
carry "$build/bin/sheaf-keeper" /build/bin/sheaf-keeper
carry "$build/tests/exec_test" /build/tests/exec_test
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
boot

# A skipped test passes, so check that each run had what it was meant to have.
if grep -E '^needs (a cgroup|to be root, in the top)' "$work/log" ||
    sed -n '/^== as an ordinary/,/^== as root/p' "$work/log" | grep '^needs the cpu controller'; then
    echo "tests that should have run were skipped" >&2
    exit 1
fi

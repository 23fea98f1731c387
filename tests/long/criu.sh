#!/bin/bash
# Transparent checkpoints on Debian's own kernel, emulated: with Debian 12's CRIU, which a node must
# turn down, and with Debian 13's, under which a job is moved and goes on. Run as root.
set -euo pipefail
[[ $# == 1 ]] || { echo "usage: $0 BUILD_DIR" >&2; exit 2; }
build=$(realpath "$1")

# shellcheck source=tests/long/machine.bash
source "$(dirname "$0")/machine.bash"
"$(dirname "$0")/../../scripts/install-packages.sh" criu
later=$("$(dirname "$0")/../peers/criu.sh")

for program in sheaf sheafd sheaf-keeper; do carry "$build/bin/$program" "/bin/$program"; done
carry /usr/sbin/criu
mkdir -p "$image$(dirname "$later")"
cp -a "${later%/usr/sbin/criu}/usr"/{lib,sbin} "$image${later%/sbin/criu}"
echo 'root:x:0:0::/tmp:/bin/sh' >"$image/etc/passwd"
echo "$later" >"$image/etc/later-criu"

# No sandbox's root can take the place of an initial RAM disk, so the machine leaves that first.
cat >"$image/init" <<'END'
#!/bin/sh
export PATH=/bin
/bin/busybox --install -s /bin
mkdir /new && mount -t tmpfs -o mode=755 root /new
cp -a /bin /dev /etc /lib* /proc /sys /tmp /usr /trial /new
exec switch_root /new /bin/sh /trial
END
cat >"$image/trial" <<'END'
export PATH=/bin:/usr/sbin SHEAF_HOME=/tmp/home
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mount -t cgroup2 cgroup /sys/fs/cgroup
ip link set lo up
cd /tmp
verdict=passed
up_with() { echo "node.criu = '$1'" >node.toml && sheaf up --config node.toml; }

echo "== Linux $(uname -r), $(criu --version), as root"
up_with /usr/sbin/criu
grep 'transparently.*--unprivileged' home/agent.log || verdict=failed

later=$(cat /etc/later-criu)
echo "== $("$later" --version)"
up_with "$later"
text='n=0; while [ $n -lt 40 ]; do n=$((n + 1)); echo $n; sleep 0.5; done | cat'
job=$(sheaf submit --checkpoint-transparent --checkpoint-every 8s --wrap "$text")
until sheaf show "$job" | grep -q -e checkpointed -e failed -e completed; do sleep 1; done
sheaf requeue "$job"
sheaf wait "$job" || verdict=failed
sheaf show "$job"
sheaf show "$job" --json | grep -q '"resumed_after_ms": *[1-9]' || verdict=failed
[ "$(sheaf logs "$job")" = "$(seq 40)" ] || { sheaf logs "$job"; verdict=failed; }
echo "verdict: $verdict"
poweroff -f
END
boot

#!/bin/bash
# Builds the labs' image from the .deb, and boots it under qemu: over the network, to run a job for
# a site outside; then as a site of its own, to try the systemd units. Run as root.
set -euo pipefail
[[ $# == 1 ]] || { echo "usage: $0 BUILD_DIR" >&2; exit 2; }
build=$(realpath "$1")
cd "$(dirname "$0")/../.."
scripts/install-packages.sh lab lab-test
here=$PWD/tests/long

work=$(mktemp -d -t sheaf-lab-test.XXXXXX)
chmod 755 "$work"
space=sheaf-lab-$$ router=sheaf-router-$$
export PATH=$build/bin:$PATH SHEAF_HOME=$work/site
started=()
clean_up() {
    sheaf down
    kill "${started[@]}" 2>/dev/null || true
    wait
    ip netns delete "$space"
    ip netns delete "$router"
    rm -rf "$work"
}
ip netns add "$space"
ip netns add "$router"
trap clean_up EXIT

# The site, the lab's own DHCP server and the PC share a switch.
ip -n "$space" -batch - <<END
link set lo up
link add switch up type bridge
address add 192.0.2.1/24 dev switch
tuntap add tap0 mode tap
link set tap0 master switch up
link add uplink master switch up type veth peer eth0 netns $router
END
ip -n "$router" address add 192.0.2.2/24 dev eth0
ip -n "$router" link set eth0 up
ip netns exec "$space" sheaf up --no-agent --listen 192.0.2.1:7400
sheaf invite node --diskless --pool lab >"$work/token"
packaging/lab/build.sh --until "$(date -d +2hours +%R)" "$build"/package/*.deb "$work/token" "$work/boot"

echo "== over the network"
sed "s,/srv/sheaf-lab,$work/boot," packaging/lab/dnsmasq.conf >"$work/dnsmasq.conf"
ip netns exec "$space" dnsmasq --no-daemon --leasefile-ro --conf-file="$work/dnsmasq.conf" &
started+=($!)
ip netns exec "$router" dnsmasq --no-daemon --leasefile-ro --conf-file=/dev/null --port=0 --no-ping \
    --dhcp-range=192.0.2.10,192.0.2.20 &
started+=($!)
head -c 4M /dev/urandom >"$work/disk"
before=$(sha256sum <"$work/disk")
qemu=(timeout 20m qemu-system-x86_64 -accel tcg -m 1536 -display none -no-reboot)
ip netns exec "$space" "${qemu[@]}" -boot n -nic tap,ifname=tap0,script=no,downscript=no,model=virtio \
    -drive file="$work/disk",format=raw &
started+=($!)
cd "$work"
echo "the night's work" >in.txt
job=$(sheaf submit --stage-in in.txt --stage-out out.txt --mem 50M --wrap \
    'tr a-z A-Z <in.txt >out.txt; tail -n +2 /proc/partitions; cat /etc/sheaf/token 2>/dev/null; true')
sheaf wait "$job" --timeout 15m
sheaf nodes
[[ $(<out.txt) == "THE NIGHT'S WORK" ]] || { echo "the result has not come back" >&2; exit 1; }
[[ -z $(sheaf logs "$job") ]] || { sheaf logs "$job"; echo "the job has seen a disk or the token" >&2; exit 1; }
kill "${started[@]}"
wait
[[ $(sha256sum <disk) == "$before" ]] || { echo "the PC's disk has changed" >&2; exit 1; }

echo "== the units"
install -D "$here/units.bash" more/trial
cp "$build"/package/*.deb more/sheaf.deb
{ (cd more && find . -mindepth 1 | cpio --quiet -o -H newc); cat boot/initrd.img; } >initrd
"${qemu[@]}" -nic none -serial stdio -kernel boot/vmlinuz -initrd initrd -append \
    'console=ttyS0 quiet panic=-1 systemd.run=/trial systemd.run_success_action=poweroff-force systemd.run_failure_action=poweroff-force' \
    </dev/null | tee log
grep -q 'verdict: passed' log

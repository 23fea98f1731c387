#!/bin/bash
# Runs inside the machine of lab.sh, under a real systemd with only version 2 cgroups.
set -euxo pipefail
exec >/dev/ttyS0 2>&1
trap 'tail -n 20 /var/lib/sheaf/*.log; journalctl -n 30 --no-pager -u "sheaf*"' ERR
cd /tmp
units=(sheaf-site sheaf-agent)
main_pids() { systemctl show --value --property=MainPID "${units[@]}" | xargs; }

# Otherwise the units would wait for a network.
systemctl mask --runtime systemd-networkd-wait-online
sheaf up --cpus 4
[[ $(systemctl is-enabled "${units[@]}" | xargs) == "enabled enabled" ]]
[[ $(main_pids) == $(cat /var/lib/sheaf/site.pid <(echo) /var/lib/sheaf/agent.pid | xargs) ]]

# It says its own hard limit only after all that follows.
lasting=$(sheaf submit --mem 64M --wrap 'until [ -e gate ]; do sleep 0.2; done; cat "/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/memory.max"')
until sheaf show "$lasting" --json | grep -q '"state": *"running"'; do sleep 0.2; done

systemctl restart "${units[@]}"
before=$(main_pids)
dpkg --install /sheaf.deb
[[ $(main_pids) != "$before" ]]

before=$(main_pids)
# shellcheck disable=SC2086
kill -9 $before
until [[ $(main_pids) != *"${before% *}"* ]] && systemctl is-active --quiet sheaf-agent && sheaf jobs; do sleep 0.5; done

sheaf up --cpus 5
systemctl is-active sheaf-agent
greedy=$(sheaf submit --mem 32M -- tail /dev/zero)
sheaf wait "$greedy" --timeout 2m || true
sheaf show "$greedy" --json | grep -q '"reason": *"out_of_memory"'
touch gate
sheaf wait "$lasting" --timeout 2m
[[ $(sheaf logs "$lasting") == $((64 << 20)) ]]
sheaf show "$lasting" --json | grep -q '"attempts": *1'
sheaf nodes

# A daemon that cannot start says why, and is not tried for ever.
sheaf down
[[ $(systemctl is-enabled "${units[@]}" | xargs) == "disabled disabled" ]]
mv /var/lib/sheaf/site/site.db /tmp
echo 'not a database, though long enough' >/var/lib/sheaf/site/site.db
[[ $(sheaf up 2>&1) == *"did not start: "*"not a database"* ]]
[[ $(systemctl is-enabled sheaf-site) == disabled ]]
mv /tmp/site.db /var/lib/sheaf/site

sheaf up
dpkg --remove sheaf
[[ $(main_pids) == "0 0" ]]

# The night ends in a restart, at which the emulator stops.
dpkg --install /sheaf.deb
systemctl start sheaf-leave.timer
systemctl show --property=NextElapseUSecRealtime sheaf-leave.timer | grep '=[A-Z]'
echo "verdict: pass""ed"
systemctl start sheaf-leave.service
sleep infinity

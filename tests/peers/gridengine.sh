#!/bin/bash
# One-machine Grid Engine cluster. Run as root.
#   gridengine.sh start DIR    then: source DIR/env
#   gridengine.sh stop DIR
#   gridengine.sh install DIR  only installs, which start also does
# Settings: SLOTS (32, on each host), NODES (1), BASE_PORT (16444, uses 2 ports), KEEP_STATE=1 (keep
# the queue). The daemons have no bind-address option, so they run in a network namespace that leads
# nowhere. With one node that is localhost. With more, each of n1, n2... has a namespace of its own,
# and n1 is the master. DIR/env puts client wrappers that go to the master on PATH.
set -euo pipefail
[[ $# == 2 && $1 =~ ^(start|stop|install)$ ]] || { echo "usage: $0 start|stop|install DIR" >&2; exit 2; }
DIR=$(realpath -m "$2")
SLOTS=${SLOTS:-32} NODES=${NODES:-1} BASE_PORT=${BASE_PORT:-16444}
LIB=/usr/lib/gridengine SHARE=/usr/share/gridengine
export SGE_ROOT=$DIR/root SGE_CELL=default
HOSTS=(localhost)
[[ $NODES == 1 ]] || mapfile -t HOSTS < <(seq -f n%g "$NODES")
MASTER=${HOSTS[0]}

# True if process $1 is live and was started for this DIR (guards against PID reuse).
ours() { grep -qzxF "SGE_ROOT=$SGE_ROOT" "/proc/$1/environ" 2>/dev/null; }

stop_pidfile() {
    [[ -s $1 ]] || return 0
    local pid; pid=$(<"$1")
    if ours "$pid"; then
        kill "$pid"
        for _ in {1..300}; do ours "$pid" || break; sleep 0.05; done
        if ours "$pid"; then kill -9 "$pid"; fi
    fi
    rm -f "$1"
}

stop() {
    for f in "$DIR"/execd.*.pid; do
        [[ -s $f ]] && ours "$(<"$f")" || continue
        # Jobs outlive sge_execd unless it is told to end them.
        (source "$DIR/env"; qconf -kej all) >/dev/null 2>&1 && sleep 1
        break
    done
    for f in "$DIR"/{execd.*,qmaster}.pid; do stop_pidfile "$f"; done
    for f in "$DIR"/net.*; do if mountpoint -q "$f"; then umount "$f"; fi; done
}

# Writes DIR/on, which runs a command on the host that its first argument names.
make_hosts() {
    local host number=0 in_master=(nsenter --net="$DIR/net.$MASTER")
    for host in "${HOSTS[@]}"; do
        touch "$DIR/net.$host"
        unshare --net="$DIR/net.$host" ip link set lo up
    done
    printf '#!/bin/sh\nhost=$1; shift\nexec nsenter --net=%q/net."$host" ' "$DIR" >"$DIR/on"
    chmod +x "$DIR/on"
    [[ $NODES != 1 ]] || { echo '"$@"' >>"$DIR/on"; return; }
    cat >>"$DIR/on" <<ON
unshare --mount --uts sh -ec 'hostname "\$0"; mount --bind "$DIR/hosts" /etc/hosts
mount -t sysfs sysfs /sys; exec "\$@"' "\$host" "\$@"
ON
    echo "127.0.0.1 localhost" >"$DIR/hosts"
    "${in_master[@]}" ip link add lan up type bridge
    for host in "${HOSTS[@]}"; do
        echo "10.77.0.$((++number)) $host" >>"$DIR/hosts"
        if [[ $host != "$MASTER" ]]; then
            "${in_master[@]}" ip link add "$host" up master lan type veth peer lan netns "$DIR/net.$host"
        fi
        "$DIR/on" "$host" sh -ec "ip address add 10.77.0.$number/24 dev lan; ip link set lan up"
    done
}

create_cell() {
    rm -rf "$SGE_ROOT" "$DIR/spool"
    mkdir -p "$SGE_ROOT/default/common" "$DIR"/spool/{db,qmaster/job_scripts,execd}
    ln -s /var/lib/gridengine/{bin,lib,util,utilbin} "$SGE_ROOT"
    sed -e 's|^admin_user .*|admin_user none|' -e 's|^ignore_fqdn .*|ignore_fqdn true|' \
        -e "s|/var/spool/gridengine/spooldb|$DIR/spool/db|" -e "s|/var/spool/gridengine|$DIR/spool|" \
        "$SHARE/default-bootstrap" >"$SGE_ROOT/default/common/bootstrap"
    echo "$MASTER" >"$SGE_ROOT/default/common/act_qmaster"
    [[ $NODES != 1 ]] || echo "localhost $(hostname)" >"$SGE_ROOT/default/common/host_aliases"
    sed -E -e "s|/var/spool/gridengine|$DIR/spool|" -e 's|^(mailer) .*|\1 /bin/true|' \
        -e 's|^(administrator_mail) .*|\1 none|' -e 's|^(min_[ug]id) .*|\1 0|' \
        -e 's|^(max_aj_tasks) .*|\1 0|' -e 's|^(finished_jobs) .*|\1 0|' \
        -e 's/^((qlogin|rlogin|rsh)_(command|daemon)) .*/\1 builtin/' \
        -e 's|^(gid_range) .*|\1 50000-54999|' -e 's|^(reporting_params .*)|\1 accounting_flush_time=00:00:00|' \
        "$SHARE/default-configuration" >"$DIR/global"
    $LIB/spoolinit berkeleydb libspoolb "$DIR/spool/db" init
    $LIB/spooldefaults configuration "$DIR/global"
    $LIB/spooldefaults complexes "$SHARE/util/resources/centry"
    $LIB/spooldefaults usersets "$SHARE/util/resources/usersets"
    $LIB/spooldefaults managers root
}

configure() {
    qconf -as "$MASTER"
    for host in "${HOSTS[@]:1}"; do qconf -ah "$host"; done
    qconf -ssconf | sed -E -e 's|^(schedule_interval) .*|\1 0:0:1|' \
        -e 's|^(flush_(submit\|finish)_sec) .*|\1 1|' -e 's|^(job_load_adjustments) .*|\1 NONE|' \
        -e 's|^(load_adjustment_decay_time) .*|\1 0:0:0|' -e 's|^(schedd_job_info) .*|\1 false|' \
        -e 's|^(report_pjob_tickets) .*|\1 FALSE|' >"$DIR/sched"
    qconf -Msconf "$DIR/sched"
    qconf -sq | sed -E -e 's|^(qname) .*|\1 all.q|' -e "s|^(hostlist) .*|\1 ${HOSTS[*]}|" \
        -e "s|^(slots) .*|\1 $SLOTS|" -e 's|^(load_thresholds\|pe_list) .*|\1 NONE|' \
        -e 's|^(shell) .*|\1 /bin/sh|' -e 's|^(shell_start_mode) .*|\1 unix_behavior|' >"$DIR/queue"
    qconf -Aq "$DIR/queue"
    qconf -au root arusers
}

install() { "$(dirname "$0")/../../scripts/install-packages.sh" gridengine; }

start() {
    install
    stop
    mkdir -p "$DIR/bin"
    make_hosts
    for c in qacct qalter qconf qdel qhold qhost qmod qrdel qrls qrstat qrsub qstat qsub; do
        printf '#!/bin/sh\nexec %q %s %s "$@"\n' "$DIR/on" "$MASTER" "$LIB/$c" >"$DIR/bin/$c"
        chmod +x "$DIR/bin/$c"
    done
    printf 'export SGE_ROOT=%q SGE_CELL=default SGE_QMASTER_PORT=%d SGE_EXECD_PORT=%d PATH=%q:"$PATH"\n' \
        "$SGE_ROOT" "$BASE_PORT" $((BASE_PORT + 1)) "$DIR/bin" >"$DIR/env"
    source "$DIR/env"
    [[ ${KEEP_STATE:-} ]] || create_cell >"$DIR/setup.log"
    # SGE_ND keeps a daemon in the foreground, so its PID is known.
    SGE_ND=1 "$DIR/on" "$MASTER" setsid $LIB/sge_qmaster </dev/null >/dev/null 2>"$DIR/qmaster.log" &
    echo $! >"$DIR/qmaster.pid"
    for _ in {1..600}; do qconf -sh >/dev/null 2>&1 && break; ours $! || break; sleep 0.1; done
    [[ ${KEEP_STATE:-} ]] || configure >>"$DIR/setup.log" 2>&1
    ulimit -n 1024 # every job start closes each possible descriptor
    for host in "${HOSTS[@]}"; do
        SGE_ND=1 "$DIR/on" "$host" setsid $LIB/sge_execd </dev/null >/dev/null 2>"$DIR/execd.$host.log" &
        echo $! >"$DIR/execd.$host.pid"
    done
    for _ in {1..300}; do
        [[ $(qstat -g c | awk '$1 == "all.q" { print $NF }') == 0 ]] && return
        sleep 0.1
    done
    return 1
}

if [[ $1 == start ]]; then
    trap '[[ $? == 0 ]] || { echo "cluster did not come up; see $DIR/*.log" >&2; stop; }' EXIT
fi
"$1"

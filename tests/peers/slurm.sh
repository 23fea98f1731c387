#!/bin/bash
# One-machine Slurm cluster on loopback. Run as root.
#   slurm.sh start DIR    then: source DIR/env
#   slurm.sh stop DIR
#   slurm.sh install DIR  only installs, which start also does
# Settings: SLOTS (32, per node), NODES (1), BASE_PORT (16817, uses NODES+1 ports),
# SCHED_PARAMS, EXTRA_CONF (lines appended to slurm.conf), KEEP_STATE=1 (keep the queue),
# ACCOUNTING=1 (run slurmdbd, on two more ports, so that sacct works).
set -euo pipefail
[[ $# == 2 && $1 =~ ^(start|stop|install)$ ]] || { echo "usage: $0 start|stop|install DIR" >&2; exit 2; }
DIR=$(realpath -m "$2")
SLOTS=${SLOTS:-32} NODES=${NODES:-1} BASE_PORT=${BASE_PORT:-16817}
SCHED_PARAMS=${SCHED_PARAMS:-batch_sched_delay=0,sched_min_interval=0,bf_continue,partition_job_depth=500}

# True if process $1 is live and was started for this DIR (guards against PID reuse).
ours() { grep -qzxF "SLURM_CONF=$DIR/slurm.conf" "/proc/$1/environ" 2>/dev/null; }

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
    export SLURM_CONF=$DIR/slurm.conf
    if [[ -s $DIR/run/slurmctld.pid ]] && ours "$(<"$DIR/run/slurmctld.pid")"; then
        # Job steps outlive slurmd, so end them first.
        squeue -ho %A -t R,S | xargs -r scancel || true
        for _ in {1..50}; do [[ -n $(squeue -ho %A -t R,S,CG) ]] || break; sleep 0.1; done
    fi
    for f in "$DIR"/run/{slurmd-*,slurmctld,slurmdbd,mariadb,munged}.pid; do stop_pidfile "$f"; done
}

install() { "$(dirname "$0")/../../scripts/install-packages.sh" slurm ${ACCOUNTING:+slurmdbd}; }

await_port() { for _ in {1..1500}; do [[ -z $(ss -Hltn "sport = $1") ]] || break; sleep 0.02; done; }

start_accounting() {
    local port=$((BASE_PORT + NODES + 1))
    mariadb-install-db --no-defaults --datadir="$DIR/state/db" --user=root >/dev/null 2>&1
    /usr/sbin/mariadbd --no-defaults --datadir="$DIR/state/db" --user=root --skip-grant-tables \
        --bind-address=127.0.0.1 --port=$((port + 1)) --socket="$DIR/run/mariadb.sock" \
        --pid-file="$DIR/run/mariadb.pid" >"$DIR/log/mariadb.log" 2>&1 &
    command install -m 600 /dev/stdin "$DIR/slurmdbd.conf" <<CONF
AuthInfo=socket=$DIR/run/munge.sock
DbdHost=localhost
DbdAddr=127.0.0.1
DbdPort=$port
CommunicationParameters=NoInAddrAny
SlurmUser=root
PidFile=$DIR/run/slurmdbd.pid
LogFile=$DIR/log/slurmdbd.log
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StoragePort=$((port + 1))
CONF
    cat >>"$DIR/slurm.conf" <<CONF
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePort=$port
AccountingStoragePass=$DIR/run/munge.sock
AccountingStoreFlags=job_comment
CONF
    sed -i '\|accounting_storage/none|d' "$DIR/slurm.conf"
    await_port $((port + 1))
    /usr/sbin/slurmdbd
    await_port "$port"
}

start() {
    install
    stop
    [[ ${KEEP_STATE:-} ]] || rm -rf "$DIR"/{state,spool,log}
    mkdir -p "$DIR"/{state,spool,log,run}
    # The NoInAddrAny options bind to whatever the host name resolves to.
    local host; host=$(hostname -s)
    [[ $(getent ahostsv4 "$(hostname)") == 127.0.0.1\ * ]] ||
        { echo "host name must resolve to 127.0.0.1" >&2; exit 1; }
    cat >"$DIR/slurm.conf" <<CONF
ClusterName=local
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$BASE_PORT
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$DIR/run/munge.sock
MailProg=/bin/true
StateSaveLocation=$DIR/state
SlurmdSpoolDir=$DIR/spool/%n
SlurmctldPidFile=$DIR/run/slurmctld.pid
SlurmdPidFile=$DIR/run/slurmd-%n.pid
SlurmctldLogFile=$DIR/log/slurmctld.log
SlurmdLogFile=$DIR/log/slurmd-%n.log
SlurmctldDebug=error
SlurmdDebug=error
SlurmdParameters=config_overrides
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
JobAcctGatherType=jobacct_gather/none
AccountingStorageType=accounting_storage/none
PriorityType=priority/basic
SchedulerType=sched/backfill
SchedulerParameters=$SCHED_PARAMS
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
MaxJobCount=300000
MaxArraySize=100001
MinJobAge=10
MessageTimeout=30
ReturnToService=2
NodeName=n[1-$NODES] NodeHostname=$host NodeAddr=127.0.0.1 Port=[$((BASE_PORT + 1))-$((BASE_PORT + NODES))] CPUs=$SLOTS RealMemory=4096
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
${EXTRA_CONF:-}
CONF
    printf 'export SLURM_CONF=%q\n' "$DIR/slurm.conf" >"$DIR/env"
    [[ -f $DIR/munge.key ]] || (umask 077; head -c 128 /dev/urandom >"$DIR/munge.key")
    /usr/sbin/munged --num-threads=10 --origin=127.0.0.1 --key-file="$DIR/munge.key" \
        --socket="$DIR/run/munge.sock" --pid-file="$DIR/run/munged.pid" \
        --log-file="$DIR/log/munged.log" --seed-file="$DIR/run/munged.seed"
    [[ -z ${ACCOUNTING:-} ]] || start_accounting
    /usr/sbin/slurmctld
    await_port "$BASE_PORT"
    ulimit -n 1024 # keeps descriptor-closing loops short at job start
    for n in $(seq "$NODES"); do mkdir -p "$DIR/spool/n$n"; /usr/sbin/slurmd -N "n$n"; done
    for _ in {1..300}; do
        [[ $(sinfo -hN -o %T | grep -cxE 'idle|mixed|allocated') == "$NODES" ]] && return
        sleep 0.1
    done
    echo "cluster did not come up; see $DIR/log" >&2
    stop
    exit 1
}

"$1"

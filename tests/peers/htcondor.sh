#!/bin/bash
# One-machine HTCondor pool on loopback. Run as root; the pool itself runs as RUN_AS.
#   htcondor.sh start DIR    then: source DIR/env
#   htcondor.sh stop DIR
#   htcondor.sh install DIR  only installs, which start also does
# Settings: SLOTS (32), BASE_PORT (19618), RUN_AS (nobody), CONDOR_PREFIX (where the
# programs are unpacked), EXTRA_CONF (lines appended to the config), KEEP_STATE=1 (keep the queue).
# READY_SLOTS is how many slots to wait for, if EXTRA_CONF makes them fewer than SLOTS.
# Debian 12 has no HTCondor and conda-forge's has no daemons, so Debian 13's package and its
# libraries are unpacked into CONDOR_PREFIX. DIR/env puts client wrappers that run as RUN_AS
# on PATH; submit from a directory that user can write, such as DIR/work.
set -euo pipefail
[[ $# == 2 && $1 =~ ^(start|stop|install)$ ]] || { echo "usage: $0 start|stop|install DIR" >&2; exit 2; }
DIR=$(realpath -m "$2")
SLOTS=${SLOTS:-32} BASE_PORT=${BASE_PORT:-19618} RUN_AS=${RUN_AS:-nobody}
PREFIX=$(realpath -m "${CONDOR_PREFIX:-/var/cache/sheaf/htcondor}")
AS_USER=(setpriv --reuid="$(id -u "$RUN_AS")" --regid="$(id -g "$RUN_AS")" --clear-groups)

# True if process $1 is live and was started for this DIR (guards against PID reuse).
ours() { grep -qzxF "CONDOR_CONFIG=$DIR/condor_config" "/proc/$1/environ" 2>/dev/null; }

install() {
    [[ ! -e $PREFIX/.complete ]] || return 0
    "$(dirname "$0")/trixie.sh" "$PREFIX" condor
    local lib f
    lib=$PREFIX/usr/lib/$(uname -m)-linux-gnu
    for f in "$PREFIX"/usr/{bin,sbin,libexec/condor}/{condor,classad}_*; do
        [[ -f $f && ! -L $f ]] && patchelf --print-interpreter "$f" &>/dev/null || continue
        patchelf --set-interpreter "$(echo "$lib"/ld-linux*)" "$f"
        patchelf --force-rpath --set-rpath "$lib:$PREFIX/usr/lib:$PREFIX/usr/lib/condor" "$f"
    done
    find "$PREFIX/usr/lib" -type f \( -name 'libcondor_utils*.so' -o -name 'libclassad.so*' \) \
        -exec patchelf --remove-rpath {} \;
    touch "$PREFIX/.complete"
}

stop() {
    [[ -s $DIR/master.pid ]] || return 0
    local pid; pid=$(<"$DIR/master.pid")
    if ours "$pid"; then
        kill -QUIT "$pid" # fast shutdown: the master ends its children and their jobs
        for _ in {1..1200}; do ours "$pid" || break; sleep 0.05; done
        if ours "$pid"; then echo "condor_master $pid is still running" >&2; return 1; fi
    fi
    rm -f "$DIR/master.pid"
}

start() {
    install
    stop
    [[ ${KEEP_STATE:-} ]] || rm -rf "$DIR"/{spool,log,execute,lock}
    mkdir -p "$DIR"/{spool,log,execute,lock,work,bin}
    chown "$RUN_AS" "$DIR"/{spool,log,execute,lock,work}
    cat >"$DIR/condor_config" <<CONF
RELEASE_DIR = $PREFIX/usr
LIBEXEC = \$(RELEASE_DIR)/libexec/condor
LOCAL_DIR = $DIR
LOG = $DIR/log
SPOOL = $DIR/spool
EXECUTE = $DIR/execute
LOCK = $DIR/lock
RUN = $DIR/lock
LOCAL_CONFIG_FILE =
LOCAL_CONFIG_DIR =
DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD STARTD

# Loopback only.
CONDOR_HOST = 127.0.0.1
COLLECTOR_HOST = 127.0.0.1:$BASE_PORT
SHARED_PORT_PORT = $BASE_PORT
NETWORK_INTERFACE = 127.0.0.1
BIND_ALL_INTERFACES = false
ENABLE_IPV6 = false
COLLECTOR_BOOTSTRAP_SSL_CERTIFICATE = false
UID_DOMAIN = localhost
FILESYSTEM_DOMAIN = localhost
SEC_DEFAULT_AUTHENTICATION = REQUIRED
SEC_DEFAULT_AUTHENTICATION_METHODS = FS
SEC_READ_AUTHENTICATION = OPTIONAL
SEC_CLIENT_AUTHENTICATION = OPTIONAL
ALLOW_READ = 127.0.0.1
ALLOW_WRITE = $RUN_AS@*/127.0.0.1
ALLOW_DAEMON = \$(ALLOW_WRITE)
ALLOW_NEGOTIATOR = \$(ALLOW_WRITE)
ALLOW_ADMINISTRATOR = \$(ALLOW_WRITE)

# No reports, mail, probes, benchmarks, cgroups or kernel tuning.
CONDOR_DEVELOPERS = NONE
CONDOR_DEVELOPERS_COLLECTOR = NONE
CONDOR_ADMIN =
MAIL = /bin/true
SENDMAIL = /bin/true
ENABLE_KERNEL_TUNING = false
ENABLE_URL_TRANSFERS = false
FILETRANSFER_PLUGINS =
BASE_CGROUP =
DOCKER =
SINGULARITY =
JAVA =
STARTD_DETECT_GPUS =
RunBenchmarks = false
BENCHMARKS_JOBLIST =

# Static slots whose claims are reused; prompt negotiation.
NUM_CPUS = $SLOTS
MEMORY = $((SLOTS * 512))
NUM_SLOTS_TYPE_1 = $SLOTS
SLOT_TYPE_1 = cpus=1
SLOT_TYPE_1_PARTITIONABLE = false
CLAIM_WORKLIFE = -1
NEGOTIATOR_INTERVAL = 2
NEGOTIATOR_MIN_INTERVAL = 1
NEGOTIATOR_CYCLE_DELAY = 1
NEGOTIATOR_CONSIDER_PREEMPTION = false
SCHEDD_MIN_INTERVAL = 1
UPDATE_INTERVAL = 5
MAX_JOBS_PER_OWNER = 1000000
MAX_JOBS_PER_SUBMISSION = 1000000
${EXTRA_CONF:-}
CONF
    for c in "$PREFIX"/usr/{bin,sbin}/condor_*; do
        printf '#!/bin/sh\nexec %s %q "$@"\n' "${AS_USER[*]}" "$c" >"$DIR/bin/${c##*/}"
    done
    chmod +x "$DIR"/bin/*
    printf 'export CONDOR_CONFIG=%q PATH=%q:"$PATH"\n' "$DIR/condor_config" "$DIR/bin" >"$DIR/env"
    source "$DIR/env"
    env -i PATH=/usr/bin:/bin CONDOR_CONFIG="$CONDOR_CONFIG" setsid "$DIR/bin/condor_master" -f \
        </dev/null >"$DIR/master.out" 2>&1 &
    echo $! >"$DIR/master.pid"
    for _ in {1..600}; do
        if [[ $(condor_status -af Name 2>/dev/null | wc -l) -ge ${READY_SLOTS:-$SLOTS} ]] &&
            condor_q -totals &>/dev/null; then
            return
        fi
        sleep 0.1
    done
    echo "pool did not come up; see $DIR/log" >&2
    stop
    exit 1
}

"$1"

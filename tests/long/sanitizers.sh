#!/bin/bash
# Runs the unit and end-to-end tests in clang's builds with ASan and UBSan, then with TSan.
# A site survives the crash of a daemon, so tests can pass in spite of a report: any report fails.
set -euo pipefail
[[ $# -ge 1 ]] || { echo "usage: $0 BUILD_DIR [address,undefined|thread]..." >&2; exit 2; }
top=$(realpath -m "$1")
shift
[[ $# -gt 0 ]] || set -- address,undefined thread
cd "$(dirname "$0")/../.."
scripts/install-packages.sh build test test-long
scripts/install-web.sh

# The other unit tests start no thread, so TSan has nothing to find in them.
threaded=(agent files net porter site)

for sanitizers; do
    build=$top/${sanitizers%,*}
    targets=(all)
    suites=.
    if [[ $sanitizers == thread ]]; then
        targets=(sheaf sheafd sheaf-keeper engines_test "${threaded[@]/%/_test}")
        suites="^($(IFS='|'; echo "${threaded[*]}"))$"
    fi
    # Optimising would double the time of the build.
    cmake -S . -B "$build" -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++-19 -DSHEAF_WERROR=ON \
        -DSHEAF_SANITIZE="$sanitizers" -DCMAKE_BUILD_TYPE=Sanitized -DCMAKE_CXX_FLAGS_SANITIZED=-g1
    ninja -C "$build" -j"$(nproc)" "${targets[@]}"

    # Jobs, and so their keepers, run under many accounts.
    reports=$(mktemp -d /tmp/sheaf-reports.XXXXXX)
    chmod 1777 "$reports"
    # Finding leaks takes ptrace, which a process that has changed its user may not use.
    export ASAN_OPTIONS=log_path=$reports/report:detect_leaks=0
    export UBSAN_OPTIONS=log_path=$reports/report:print_stacktrace=1
    export TSAN_OPTIONS=log_path=$reports/report

    # A sanitized keeper's own memory counts in the peak of a task that it has just forked.
    GTEST_FILTER='-*.ReportsEachTasksOwnUsage/subreaper'
    # It is there for its size alone, which is too much for an unoptimised build.
    export GTEST_FILTER+=':*HundredThousand*'

    status=0
    SHEAF_SEEDS=12 ctest --test-dir "$build" -j"$(nproc)" -R "$suites" --output-on-failure || status=$?
    # Only UBSan sees most of what a lie can do.
    [[ $sanitizers == thread ]] || SHEAF_SEEDS=300 "$build/tests/faults_test" --gtest_filter='*Lie*' || status=$?
    SHEAF_BIN=$build/bin /usr/bin/python3 -m pytest tests/e2e -rs -m "not (slow_client or package or unsanitized)" ||
        status=$?
    rmdir "$reports" 2>/dev/null || { head -n 60 "$reports"/* >&2; exit 1; }
    [[ $status == 0 ]] || exit "$status"
done

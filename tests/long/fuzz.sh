#!/bin/bash
# Runs each target of tests/fuzz under ASan and UBSan for SHEAF_FUZZ_SECONDS (default: 120).
# What it learns, and any input that fails, stay in BUILD_DIR/fuzz/runs/TARGET.
set -euo pipefail
[[ $# -ge 1 ]] || { echo "usage: $0 BUILD_DIR [TARGET...]" >&2; exit 2; }
repository=$(realpath "$(dirname "$0")/../..")
build=$(realpath -m "$1/fuzz")
shift
cd "$repository/tests/fuzz/seeds"
[[ $# -gt 0 ]] || set -- *.txt

[[ -e $build/build.ninja ]] ||
    cmake -S "$repository" -B "$build" -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++-19 \
        -DSHEAF_FUZZ=ON -DSHEAF_SANITIZE=address,undefined -DCMAKE_BUILD_TYPE=Fuzz -DCMAKE_CXX_FLAGS="-O1 -g1"

# Some targets change their root.
as_root=()
[[ $EUID == 0 ]] || as_root=(unshare --map-root-user)

for target in "${@%.txt}"; do
    ninja -C "$build" --quiet "${target}_fuzz"
    mkdir -p "$build/runs/$target"/{corpus,root}
    cd "$build/runs/$target"
    install -D {/,root/}usr/share/zoneinfo/Europe/Berlin

    # Each paragraph is a seed.
    rm -rf seeds
    mkdir seeds
    awk -v RS= '{ printf "%s", $0 > ("seeds/" NR); close("seeds/" NR) }' "$repository/tests/fuzz/seeds/$target.txt"
    case $target in
        classad) awk -F ' ==> ' 'NF > 1 { printf "%s", $1 > ("seeds/c" NR); close("seeds/c" NR) }' "$repository/tests/classad/corpus.txt" ;;
        http) sed -i 's/^\.$//; s/$/\r/' seeds/* ;;
        config)
            cp "$repository"/examples/{campus,three-sites}/*.toml seeds
            awk '/^```/ { seed = /toml/ ? "seeds/d" NR : ""; next } seed { print > seed }' "$repository"/docs/*.md
            ;;
    esac

    # The words that the parsers look for are those in their sources' strings.
    case $target in
        classad | engines | files) folder=$target ;;
        http) folder=net ;;
        stand_ins) folder=cli/shims ;;
        *) folder=formats ;;
    esac
    grep -ho '"[^"\\]*"' "$repository/src/$folder"/*.cpp | grep -oE '[-A-Za-z_]{2,40}' | sort -u | sed 's/.*/"&"/' >words

    # Finding leaks, and UBSan's stack traces, need /proc.
    has_proc=1
    ! grep -q 'confine()' "$repository/tests/fuzz/${target}_fuzz.cpp" || has_proc=0
    TZ=CET-1CEST,M3.5.0,M10.5.0/3 ASAN_OPTIONS=detect_leaks=$has_proc UBSAN_OPTIONS=print_stacktrace=$has_proc \
        "${as_root[@]}" "$build/bin/${target}_fuzz" corpus seeds -dict=words -max_len=4096 -len_control=20 \
        -max_total_time="${SHEAF_FUZZ_SECONDS:-120}" -close_fd_mask=1 -timeout=20 -malloc_limit_mb=256 >log 2>&1 ||
        { tail -n 60 log; echo "$target failed: see $PWD" >&2; exit 1; }
    echo "$target: $(grep '^Done' log)"
done

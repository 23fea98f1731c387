#!/bin/bash
# Runs examples/mandelbrot on a throw-away site, with the `sheaf` on PATH, showing each command.
set -euo pipefail

example=$(realpath "$(dirname "$0")/../examples/mandelbrot")
scratch=$(mktemp -d -t sheaf-demo.XXXXXX)
export SHEAF_HOME=$scratch/site

bold='' plain=''
if [[ -t 2 ]]; then bold=$'\e[1m' plain=$'\e[0m'; fi

say() { printf '\n# %s\n' "$*" >&2; }

run() {
    printf '%s$ %s%s\n' "$bold" "$*" "$plain" >&2
    "$@"
}

clean_up() {
    local status=$?
    say "Stop the site."
    run sheaf down --cancel || status=$?
    rm -rf "$scratch"
    exit "$status"
}
trap clean_up EXIT
trap 'exit 130' INT
trap 'exit 143' TERM HUP

cp -r "$example" "$scratch/work"
cd "$scratch/work"

say "Start a site on this machine. It needs no configuration."
run sheaf up
run sheaf nodes

say "Submit a script written for Slurm, as it is: an array that draws a picture in strips."
run grep '^#SBATCH' render.sh
strips=$(run sheaf submit render.sh)
echo "$strips"

say "A second job joins the strips, once all of them have succeeded."
picture=$(run sheaf submit --dependency "afterok:$strips" assemble.sh)
echo "$picture"
run sheaf jobs

say "Wait for it, and see what happened."
run sheaf wait "$picture" --timeout 2m
run sheaf jobs --all
run sheaf show "$strips"

say "The result."
run sheaf logs "$picture"

#!/bin/bash
# Starts or stops three linked sites on this machine, with the `sheaf` on PATH.
#   grid.sh up [DIR]      grid.sh down [DIR]
set -euo pipefail
[[ $# -le 2 && ${1:-} =~ ^(up|down)$ ]] || { echo "usage: $0 up|down [DIR]" >&2; exit 2; }
example=$(dirname "$(realpath "$0")")
folder=$(realpath -m "${2:-${XDG_STATE_HOME:-$HOME/.local/state}/sheaf-three-sites}")
sites=(chemistry physics library)

at() { SHEAF_HOME=$folder/$1 sheaf "${@:2}"; }

link() { at "$2" sites "$1" &>/dev/null || at "$1" invite peer "$2" | at "$2" join - --peer-name "$1"; }

if [[ $1 == down ]]; then
    for site in "${sites[@]}"; do at "$site" down --cancel; done
    exit
fi

mkdir -p "$folder"
for site in "${sites[@]}"; do at "$site" up --config "$example/$site.toml"; done
link physics chemistry
link physics library
link chemistry library
at chemistry sites
printf '\nTo work at chemistry:\n  export SHEAF_HOME=%q\n' "$folder/chemistry"

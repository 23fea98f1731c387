#!/bin/sh
# split.sh WIDTH HEIGHT STRIPS: writes the picture's header, and the rows of each strip.
set -eu
printf 'P2\n%s %s\n63\n' "$1" "$2" >output/header
for strip in $(seq "$3"); do
    echo "$1 $2 $(((strip - 1) * $2 / $3)) $((strip * $2 / $3))" >"output/strip-$strip"
done

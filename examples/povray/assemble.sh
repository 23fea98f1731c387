#!/bin/sh
# Joins the strips that have come back into output/picture.ppm. The sizes are those of job.toml.
set -eu
cd "$(dirname "$0")/output"
{
    printf 'P6\n640 480\n255\n'
    for task in $(seq 12); do cat "$task/strip"; done
} >picture.ppm

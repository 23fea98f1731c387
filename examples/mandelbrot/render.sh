#!/bin/sh
#SBATCH --job-name=render
#SBATCH --array=0-7
#SBATCH --time=1
#SBATCH --mem=64M
#SBATCH --output=strip-%a.txt

awk -v strip="$SLURM_ARRAY_TASK_ID" -v strips="$SLURM_ARRAY_TASK_COUNT" -f mandelbrot.awk

#!/bin/sh
#SBATCH --job-name=assemble
#SBATCH --time=1
#SBATCH --output=mandelbrot.txt

cat strip-?.txt

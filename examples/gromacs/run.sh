#!/bin/sh
# It starts again from the top after each checkpoint, so it passes over what it has done.
set -e
if [ ! -e md.tpr ]; then
    cp water.top topol.top
    gmx -nobackup solvate -cs spc216 -box 1.86206 -p topol.top -o water.gro
    gmx -nobackup grompp -f md.mdp -c water.gro -o new.tpr
    mv new.tpr md.tpr
fi
gmx mdrun -nt 1 -deffnm md -cpi md.cpt
echo Potential | gmx energy -f md.edr -xvg none -o output/energy.xvg
cp md.log output/

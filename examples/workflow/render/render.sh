#!/bin/sh
# Renders this task's rows of the Mandelbrot set, as grey levels.
set -eu
awk '{
    for (row = $3; row < $4; row++) for (column = 0; column < $1; column++) {
        x = y = 0
        for (n = 0; n < 63 && x * x + y * y < 4; n++) {
            next_x = x * x - y * y + 3 * column / $1 - 2.1
            y = 2 * x * y + 2 * row / $2 - 1
            x = next_x
        }
        print n
    }
}' "input/split/strip-$SHEAF_TASK_ID" >output/rows

# Draws one horizontal strip of the Mandelbrot set as text.
#   awk -v strip=3 -v strips=8 -f mandelbrot.awk

# From 0, for a point that escapes at once, to 1 for a point of the set.
function depth(re, im,    x, y, next_x, n) {
    x = y = 0
    for (n = 0; n < LIMIT && x * x + y * y <= 4; n++) {
        next_x = x * x - y * y + re
        y = 2 * x * y + im
        x = next_x
    }
    return n < SHALLOW ? 0 : log(n / SHALLOW) / log(LIMIT / SHALLOW)
}

# The mean over a grid of points within the character, which keeps thin filaments visible.
function shade(row, column,    i, j, sum) {
    for (i = 0.5; i < GRID; i++)
        for (j = 0.5; j < GRID; j++)
            sum += depth(-2.1 + 2.8 * (column + j / GRID) / COLUMNS,
                         1.15 - 2.3 * (row + i / GRID) / ROWS)
    return substr(INK, 1 + int(sum / GRID / GRID * (length(INK) - 1) + 0.5), 1)
}

BEGIN {
    COLUMNS = 78; ROWS = 32; GRID = 6; SHALLOW = 5; LIMIT = 200; INK = " .:-=+*#%@"
    for (row = int(strip * ROWS / strips); row < int((strip + 1) * ROWS / strips); row++) {
        line = ""
        for (column = 0; column < COLUMNS; column++) line = line shade(row, column)
        print line
    }
}

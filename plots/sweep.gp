# A figure for a paper, as 'fp4lab plot' draws it. The series differ in dashes and points as well
# as in colour, so they stay apart in grey.
# Variables: data (a file or a table), kind (pdf, svg or png), heading, points, series, the array
# names, is_named (the x values are names), has_own_tics, and each axis's _label, _log, _low, _high.
# The data has a block for each series: x, y, least y, greatest y, the text of x.

set encoding utf8
set datafile separator tab

# 4.8 inches wide, and taller by the key's lines.
inches = 3.1 + 0.17 * ceil(series / 2.0) + (is_named ? 0.4 : 0)
if (kind eq 'pdf') {
    set terminal pdfcairo size 4.8, inches font 'Arial,11' noenhanced
}
if (kind eq 'png') {
    set terminal pngcairo size 1440, 300 * inches font 'Arial,11' fontscale 2.1 linewidth 3 \
        pointscale 3 noenhanced
}
if (kind eq 'svg') {
    set terminal svg size 720, 150 * inches font 'Arial,14' linewidth 1.5 noenhanced \
        background 'white'
}
if (exists('figure')) {
    set output figure
}

set title heading
set xlabel x_label offset 0, 0.5
set ylabel y_label
set border 3
set tics nomirror out scale 0.6
set grid ytics lt 1 lw 0.5 lc rgb '#dddddd'
set key below reverse Left maxcols 2 samplen 4 height 0.6
set pointintervalbox 0
set errorbars 0.8 dt solid
set xrange [x_low:x_high]
set yrange [y_low:y_high]

# gnuplot's own tics on a logarithmic axis are powers of ten, which a short one may not reach.
log_tics(axis, low, high) = sprintf( \
    "set logscale %s; set %stics (); set for [e = %d:%d] for [m in '%s'] %stics add " . \
    "(sprintf('%%g', m * 10.0**e) m * 10.0**e)", axis, axis, floor(log10(low)), \
    ceil(log10(high)), high / low > 2000 ? '1' : high / low > 8 ? '1 2 5' : '1 1.5 2 3 4 5 7', axis)
if (x_log) {
    eval log_tics('x', x_low, x_high)
}
if (y_log) {
    eval log_tics('y', y_low, y_high)
}
if (has_own_tics) {
    set xtics ()
}
if (is_named) {
    set xtics rotate by 35 right
}

colour(i) = word('#000000 #0072b2 #d55e00 #008a63 #b35c93 #8c6d1f #6e7781', (i - 1) % 7 + 1)
dashes(i) = (i - 1) % 5 + 1
point(i) = word('7 4 9 12 11 6 5 8 13 10 2 1', (i - 1) % 12 + 1) + 0
do for [i = 1:series] {
    set style line i lc rgb colour(i) lw 1.3 dt dashes(i) pt point(i) \
        ps (kind eq 'svg' ? 0.9 : 0.55) * (points > 60 * series ? 0.4 : 1)
}

# Names have no order, so no line joins them.
style = is_named ? 'yerrorbars' : 'yerrorlines'
columns = has_own_tics ? '1:2:3:4:xtic(5)' : '1:2:3:4'
plot for [i = 1:series] data index i - 1 using @columns with @style ls i title names[i]

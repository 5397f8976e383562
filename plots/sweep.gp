# A figure for a paper, as 'fp4lab plot' draws it. The series differ in dashes and points as well
# as in colour, so they stay apart in grey.
# Variables: data (a file or a table), kind (pdf, svg or png), heading, note, note_lines,
# width and height (in inches), points, series, the array
# names, is_named (the x values are names), has_own_tics, and each axis's _label, _log, _low, _high.
# The data has a block for each series: x, y, least y, greatest y, the text of x.

set encoding utf8
set datafile separator tab

# Unless a height is given, the key and the note add to it.
note_height = 0.14 * note_lines
key_columns = width < 4 ? 1 : floor(width / 2.4) + (width < 4.8)
if (height == 0) {
    height = 3.1 + 0.17 * ceil(1.0 * series / key_columns) + (is_named ? 0.4 : 0) + note_height
}
if (kind eq 'pdf') {
    set terminal pdfcairo size width, height font 'Arial,11' noenhanced
}
if (kind eq 'png') {
    set terminal pngcairo size 300 * width, 300 * height font 'Arial,11' fontscale 2.1 \
        linewidth 3 pointscale 3 noenhanced
}
if (kind eq 'svg') {
    set terminal svg size 150 * width, 150 * height font 'Arial,14' linewidth 1.5 noenhanced \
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
set key below reverse Left maxcols key_columns samplen 4 height 0.6
set origin 0, note_height / height
set size 1, 1 - note_height / height
set label note at screen 0.02, (note_height - 0.04) / height font (kind eq 'svg' ? ',11' : ',9')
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

# Names have no order, so no line joins them, and the series stand side by side.
style = is_named ? 'points' : 'linespoints'
x(value, i) = value + (is_named ? 0.6 * (i - (series + 1) / 2.0) / series : 0)
columns = has_own_tics ? '1:2:xtic(5)' : '1:2'
# gnuplot's error bars clear a disc around each point, and so erase other points. These are lines.
plot data using @columns with lines lt nodraw notitle, \
     for [i = 1:series] data index i - 1 using (x($1, i)):3:(0):($4 - $3) \
         with vectors nohead ls i dt solid notitle, \
     for [i = 1:series] data index i - 1 using (x($1, i)):2 with @style ls i title names[i]

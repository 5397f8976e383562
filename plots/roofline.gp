# The roofline: speed against the work per byte of the problem's own operands.
# Variables: x_low, x_high, y_low, y_high, bandwidth (TB/s), rate (TFLOP/s), series.
# $data has a block for each series: intensity, TFLOP/s, name, role.
# $shapes has the labels above the plot: intensity, where the label goes (0 to 1), shape.

width = 900
left = 74
right = width - 96
top = 172
bottom = 530
height = bottom + 72 + key_height(series) + 18 * note_count
eval start
eval footer
eval frame(left, right, top, bottom)

set logscale xy
set xrange [x_low:x_high]
set yrange [y_low:y_high]
set ytics nomirror out scale 0.5,0 tc rgb ink
eval log_tics('x', x_low, x_high, right - left)
eval log_tics('y', y_low, y_high, bottom - top)
set border 3 lc rgb colour(4)
set grid ytics ls 100
set label 3 'arithmetic intensity (operations per byte of the operands, log scale)' \
    at screen across((left + right) / 2), down(bottom + 40) center tc rgb ink
set label 4 'speed (TFLOP/s, log scale)' at screen across(20), down((top + bottom) / 2) \
    center rotate by 90 tc rgb ink

array names[series]
array roles[series]
unset logscale xy
do for [i = 1:series] {
    stats [*:*] [*:*] $data index i - 1 using (names[i] = strcol(3), roles[i] = $4) nooutput
}
set logscale xy

# A line leads from each shape's label down through its points.
do for [i = 1:|$shapes|] {
    x = word($shapes[i], 1) + 0
    place = word($shapes[i], 2) + 0
    set arrow from x, graph 0 to x, graph 1 nohead back lc rgb 0xC4CAD1
    set arrow from x, graph 1 to graph place, 1.04 nohead back lc rgb 0xC4CAD1
    set label 10 + i word($shapes[i], 3) at graph place, 1.055 rotate by 45 font ',12' tc rgb ink
}

peers_before(i) = sum [j = 1:i - 1] (roles[j] == 3)
point(i) = roles[i] == 2 ? 7 : roles[i] == 3 ? word('4 8 12 10 14', peers_before(i) % 5 + 1) + 0 : \
           roles[i] == 4 ? 1 : 6
roof(x) = bandwidth * rate != bandwidth * rate ? NaN : bandwidth * x < rate ? bandwidth * x : rate
size(i) = roles[i] > 0 ? 1.05 : 0.55
set for [i = 1:series] label 100 + i names[i] at screen key_x(i), key_y(i, bottom + 68) left \
    offset 1.2, -0.3 tc rgb ink point pt point(i) ps size(i) lw 1.5 lc rgb colour(roles[i])
set samples 400
plot for [i = 1:series] $data index i - 1 using 1:2 with points pt point(i) \
         ps size(i) lw 1.5 lc rgb colour(roles[i]), \
     roof(x) with lines lw 2 lc rgb ink

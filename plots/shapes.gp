# Time by shape: a panel for each shape, and in it a bar from the floor to each variant's time.
# All panels have the same scale, so that equal bars are equally far from their floors.
# Variables: panels, lines, name_length, span (the longest bar, as a ratio).
# Columns: panel, line, name, role, floor, time, label, shape, the panel's least time.

rows = ceil(panels / 6.0)
columns = ceil(1.0 * panels / rows)
left = 26 + 7.5 * name_length
width = columns > 4 ? left + 150 * columns : 900
pitch = (width - left) / columns
row_height = 60 + 20 * lines
height = 66 + rows * row_height + 26 + 18 * note_count
eval start
set label 3 'time per call (µs, log scale; each bar starts at the floor, and shorter is faster)' \
    at screen across((left + width) / 2), down(74 + rows * row_height) center tc rgb ink
eval footer
set xtics font ',11'
set grid xtics ls 100
unset ytics

set multiplot
do for [panel = 0:panels - 1] {
    x = left + pitch * (panel % columns)
    y = 94 + row_height * (panel / columns)
    eval frame(x, x + pitch - 14, y, y + 20 * lines)
    unset logscale x
    set autoscale
    stats $data every ::panel * lines::panel * lines using (shape = strcol(8), $9) nooutput
    from = STATS_min / 1.1
    to = with_room(from, STATS_min * span * 1.1, pitch - 14, 48)
    set logscale x
    set xrange [from:to]
    set yrange [lines - 0.5:-0.5]
    # The last tenth has no numbers, which would run into the next panel's.
    eval log_tics('x', from, from * (to / from)**0.9, 0.9 * (pitch - 14))
    set label 5 shape at graph 0, graph 1 offset 0, 0.7 font 'Arial Bold,13' tc rgb ink
    set arrow 1 from graph 0, graph 0 to graph 0, graph 1 nohead lc rgb colour(4)

    cut(time) = time < STATS_min * span * 1.001 ? time : STATS_min * span
    mine(value) = $1 == panel ? value : NaN
    plot $data using (mine($6 > 0 ? cut($6) : NaN)):2:(larger($5, from)):(cut($6)): \
             ($2 - 0.32):($2 + 0.32):(colour($4)) \
             with boxxyerror fill solid noborder lc rgb variable, \
         $data using (mine(larger(cut($6), larger($5, from)))):2: \
             ((cut($6) < $6 ? '»' : '') . strcol(7)) \
             with labels left offset 0.3, 0 font ',12' tc rgb ink, \
         $data using (mine(from)):2:(panel % columns ? '' : strcol(3)) \
             with labels right offset -0.8, 0 tc rgb ink
    unset label
}
unset multiplot

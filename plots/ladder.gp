# The ladder: the best time so far as steps are added, above `auto` and the peers.
# Variables: lines, steps, name_length, longest, floor_us (NaN if unknown), floor_text.
# Columns: line, name, role, time, whether the bar is solid, label.

width = 900
top = 84
gap = steps > 0 && steps < lines ? 0.5 : 0
bottom = top + 25 * (lines + gap)
height = bottom + 58 + 18 * note_count
left = 26 + 7.5 * name_length
right = width - 20
eval start
eval footer
eval frame(left, right, top, bottom)

# Labels have the last 270 pixels to themselves.
set xrange [0:longest * (right - left) / (right - left - 270)]
# The axis ends with the longest whole bar, so that nothing is read off a bar that is cut short.
decade = 10.0**floor(log10(longest / 7.0))
least = longest / 7.0 / decade
set xtics 0, decade * (least > 5 ? 10 : least > 2 ? 5 : 2), longest
unset border
set arrow from 0, graph 0 to longest, graph 0 nohead lc rgb colour(4)
set grid xtics ls 100
set yrange [lines + gap - 0.5:-0.5]
unset ytics
set label 3 'time per call, geomean of the shapes (µs; shorter is faster)' \
    at screen across((left + right - 270) / 2), down(bottom + 40) center tc rgb ink

if (floor_us == floor_us) {
    set arrow from floor_us, graph 0 to floor_us, graph 1 nohead front dt 2 lw 1.5 lc rgb ink
    set label 5 "floor " . floor_text at floor_us, graph 1 offset -0.5, 0.6 tc rgb ink
}

pale(role) = role == 0 ? 0xB3D5E8 : 0xB3DCD0
y(line) = line < steps ? line : line + gap
is_cut(time) = time > 1.001 * longest
cut(time) = is_cut(time) ? 1.15 * longest : time
plot $data using (0):(y($1)):(0):(cut($4)):(y($1) - 0.32):(y($1) + 0.32): \
         ($5 == 1 ? colour($3) : pale($3)) with boxxyerror fill solid noborder lc rgb variable, \
     $data using (is_cut($4) ? 1.06 * longest : NaN):(y($1) + 0.4):(0.02 * longest):(-0.8) \
         with vectors nohead lw 5 lc rgb 'white', \
     $data using (0):(y($1)):(strcol(2)) with labels right offset -0.8, 0 tc rgb ink, \
     $data using (larger(floor_us, cut($4))):(y($1)):(strcol(6)) \
         with labels left offset 0.6, 0 tc rgb ink

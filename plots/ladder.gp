# The ladder: each variant's geomean over a suite, as a bar that starts at the floor.
# Variables: lines, name_length, low, high, floor_us (NaN if unknown), floor_text, note.
# Columns: line, name, role, floor, time, label, whether the time covers every shape.

width = 900
top = 84
bottom = top + 25 * lines
height = bottom + (note eq '' ? 56 : 76)
left = 26 + 7.5 * name_length
right = width - 20
eval start
eval frame(left, right, top, bottom)

from = low / 1.15
to = with_room(from, high * 1.05, right - left, 170)
set logscale x
set xrange [from:to]
eval log_tics('x', from, to, right - left)
set grid xtics ls 100
set yrange [lines - 0.5:-0.5]
unset ytics
set label 3 'time per call, geomean of the shapes (µs, log scale; shorter is faster)' \
    at screen across((left + right) / 2), down(bottom + 40) center tc rgb ink
set label 4 note at screen across(14), down(bottom + 62) font ',12' tc rgb colour(4)

if (floor_us == floor_us) {
    set arrow from floor_us, graph 0 to floor_us, graph 1 nohead front dt 2 lw 1.5 lc rgb colour(4)
    set label 5 "floor " . floor_text at floor_us, graph 1 offset -0.5, 0.6 tc rgb colour(4)
}

pale(role) = role == 0 ? 0xB3D5E8 : role == 1 ? 0xE8CEDF : role == 2 ? 0xB3DCD0 : 0xF2CFB3
plot $data using ($5 > 0 ? $5 : NaN):1:(larger($4, from)):5:($1 - 0.32):($1 + 0.32): \
         ($7 == 1 ? colour($3) : pale($3)) with boxxyerror fill solid noborder lc rgb variable, \
     $data using (from):1:(strcol(2)) with labels right offset -0.8, 0 tc rgb ink, \
     $data using (larger(larger($4, $5), larger(floor_us, from))):1:(strcol(6)) \
         with labels left offset 0.6, 0 tc rgb ink

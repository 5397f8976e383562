# The tree of the steps: each under the one that it builds on, with its idea and its gain.
# Variables: lines.
# Columns: line, its parent's line, depth, name, idea, gain (0 if unknown), its text, a remark.

width = 900
top = 62
pitch = 40
bottom = top + pitch * lines
height = bottom + 20 + 18 * note_count
eval start
eval footer
eval frame(0, width, top, bottom)

# Both axes count pixels.
set xrange [0:width]
set yrange [pitch * lines:0]
unset border
unset tics

x(depth) = 24 + 18 * depth
y(line) = pitch * line + 12
hue(gain) = gain == 0 ? colour(4) : colour(gain >= 1 ? 2 : 3)
from_parent(value) = $1 == $2 ? NaN : value
plot $data using (from_parent(x($3 - 1))):(y($2)):(0):(y($1) - y($2)) \
         with vectors nohead lw 1.5 lc rgb 0x9AA4AF, \
     $data using (from_parent(x($3 - 1))):(y($1)):(18):(0) with vectors nohead lw 1.5 lc rgb 0x9AA4AF, \
     $data using (x($3)):(y($1)) with points pt 7 ps 0.9 lc rgb colour(0), \
     $data using (x($3) + 12):(y($1)):(strcol(4)) with labels left font 'Arial Bold,13' tc rgb ink, \
     $data using (x($3) + 12):(y($1) + 16):(strcol(5)) with labels left font ',12' tc rgb colour(4), \
     $data using (560):(y($1)):($6 > 0 ? strcol(7) : ' '):(hue($6)) \
         with labels right font 'Arial Bold,13' tc rgb variable, \
     $data using (570):(y($1)):(strcol(8)) with labels left tc rgb ink

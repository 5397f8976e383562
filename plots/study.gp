# A study: a panel for each measure, with a bar for each contender. Each panel's bars start at 0.
# Variables: panels, lines.
# Columns: panel, line, role, value over the panel's largest, value, which way is better, contender,
# measure.

width = 900
top = 100
bottom = top + 24 * lines
height = bottom + 16
left = lines > 4 ? 180 : 90
eval start
eval frame(left, width - 10, top, bottom)

span = 1 + 0.14 * panels  # leaves room for the values
set xrange [0:panels * span]
set yrange [lines - 0.5:-0.5]
unset xtics
unset ytics
unset border

hue(role) = colour(role == 0 ? 0 : role == 1 ? 3 : 4)
plot $data using ($1 * span):2:($1 * span):($1 * span + $4):($2 - 0.32):($2 + 0.32):(hue($3)) \
         with boxxyerror fill solid noborder lc rgb variable, \
     $data using ($1 * span + $4):2:(strcol(5)) with labels left offset 0.5, 0 tc rgb ink, \
     $data every ::0::lines - 1 using (0):2:(strcol(7)) with labels right offset -0.8, 0 tc rgb ink, \
     $data every lines using ($1 * span):(0):(strcol(8)) \
         with labels left offset 0, 2.0 font 'Arial Bold,13' tc rgb ink, \
     $data every lines using ($1 * span):(0):(strcol(6) . ' is better') \
         with labels left offset 0, 1.2 font ',12' tc rgb colour(4)

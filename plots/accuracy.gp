# The accuracy experiment: a panel for each set of data, with a bar for each recipe.
# Variables: panels, lines, high.
# Columns: panel, line, recipe, whether it is NVFP4, error in percent, data, source.

width = 900
top = 106
bottom = top + 24 * (lines + 0.5)
height = bottom + 56
left = 180
each = (width - 10.0 - left) / panels
eval start

# The panels share one axis, each starting at a multiple of `span`.
span = high * 1.4
step = high > 60 ? 50 : high > 25 ? 10 : high > 8 ? 5 : 2
eval frame(left, left + panels * each, top, bottom)
set xrange [0:panels * span]
set xtics ()
set for [p = 0:panels - 1] for [v = 0:floor(high * 1.15):step] xtics add \
    (sprintf('%d', v) p * span + v)
set grid xtics ls 100
set yrange [lines:-0.5]
unset ytics

set label 3 'RMS error over RMS value (%; shorter is better)' \
    at screen across((left + width) / 2), down(bottom + 40) center tc rgb ink
hue(nvfp4) = colour(nvfp4 == 1 ? 3 : 0)
set label 4 '■ MXFP4, 4.25 bits a value' at screen across(520), down(44) tc rgb hue(0)
set label 5 '■ NVFP4, 4.5 bits a value' at screen across(710), down(44) tc rgb hue(1)

# A gap parts the formats.
y(line, nvfp4) = line + 0.5 * nvfp4
plot $data using ($1 * span):(y($2, $4)):($1 * span):($1 * span + $5): \
         (y($2, $4) - 0.32):(y($2, $4) + 0.32):(hue($4)) \
         with boxxyerror fill solid noborder lc rgb variable, \
     $data using ($1 * span + $5):(y($2, $4)):(sprintf('%.2f', $5)) \
         with labels left offset 0.5, 0 tc rgb ink, \
     $data every ::0::lines - 1 using (0):(y($2, $4)):(strcol(3)) \
         with labels right offset -0.8, 0 tc rgb ink, \
     $data every lines using ($1 * span):(0):(strcol(6)) \
         with labels left offset 0, 2.2 font 'Arial Bold,13' tc rgb ink, \
     $data every lines using ($1 * span):(0):(strcol(7)) \
         with labels left offset 0, 1.3 font ',12' tc rgb colour(4)

# Comes before the script of each figure in the report. fp4lab has already defined the figure's
# variables, among them `heading` and `conditions`, and its table `$data`, with tabs between cells.

set encoding utf8
set datafile separator tab
unset key

# By role: step, guest, auto, peer, floor. The hues stay apart for colour-blind readers.
colour(role) = role == 0 ? 0x0072B2 : role == 1 ? 0xB35C93 : role == 2 ? 0x008A63 : \
               role == 3 ? 0xD55E00 : 0x57606A
ink = 0x1F2328
faint = 0xE1E5EA

# Sizes are in pixels from the top left. The background is opaque, so that the picture reads the
# same on a light and on a dark page.
across(pixels) = 1.0 * pixels / width
down(pixels) = 1 - 1.0 * pixels / height
start = "set terminal svg size width,height fixed font 'Arial,13' noenhanced background 'white';" . \
        "set label 1 heading at screen across(14), down(22) font 'Arial Bold,16' tc rgb ink;" . \
        "set label 2 conditions at screen across(14), down(44) tc rgb colour(4)"
# The array `notes` goes at the bottom, in 18 pixels for each of `note_count`.
footer = "set for [i = 1:note_count] label 200 + i notes[i] at screen across(14)," . \
         "down(height - 14 - 18 * (note_count - i)) font ',12' tc rgb colour(4)"
# A key of four columns, laid out here because gnuplot's depends on its guess at the font.
key_height(entries) = 20 * ceil(entries / 4.0)
key_x(i) = across(60 + 210 * ((i - 1) % 4))
key_y(i, top) = down(top + 20 * ((i - 1) / 4))
frame(left, right, top, bottom) = sprintf( \
    "set lmargin at screen %f; set rmargin at screen %f;" . \
    "set tmargin at screen %f; set bmargin at screen %f", \
    across(left), across(right), down(top), down(bottom))

# Round numbers on a logarithmic axis, as many as its length has room for.
mantissas(per_decade) = per_decade > 420 ? "1 1.5 2 3 4 5 7" : per_decade > 125 ? "1 2 5" : \
                        per_decade > 66 ? "1 3" : "1"
tic(value, high) = value > high ? '' : value >= 1e6 ? sprintf('%gM', value / 1e6) : \
                   value >= 1e4 ? sprintf('%gk', value / 1e3) : sprintf('%g', value)
log_tics(axis, low, high, pixels) = sprintf( \
    "set %stics (); set for [e = %d:%d:%d] for [m in '%s'] %stics add " . \
    "(tic(m * 10.0**e, %g) m * 10.0**e)", axis, floor(log10(low)), ceil(log10(high)), \
    ceil(32 * log10(high / low) / pixels), mantissas(pixels / log10(high / low)), axis, high)

# The end of a logarithmic axis that leaves `spare` of its pixels past `high`, for a label.
with_room(low, high, pixels, spare) = low * (high / low)**(1.0 * pixels / (pixels - spare))

# In a table, 0 stands for a time or a floor that is not known.
larger(a, b) = a > b ? a : b

set style line 100 lc rgb faint lw 1
set border 1 lc rgb colour(4)
set xtics nomirror out scale 0.5,0 offset 0,0.4 tc rgb ink

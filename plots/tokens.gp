# Time against the number of tokens, with a panel for each layer.
# Variables: series, the array names, and ours: how many series come before the peers. The floor is
# the last.
# $data has a block for each panel and series: tokens, time.
# $panels has a line for each panel: its name, and the ends of its two axes.

panels = |$panels|
columns = panels == 4 ? 2 : panels < 3 ? panels : 3
rows = ceil(1.0 * panels / columns)
width = 900
pitch = (width - 30.0) / columns
row_height = columns == 1 ? 400 : columns == 2 ? 320 : 260
bottom = 60 + rows * row_height
height = bottom + 44 + key_height(series) + 18 * note_count
eval start
eval footer
set label 3 'tokens (M, log scale)' at screen across(width / 2 + 30), down(bottom + 4) center tc rgb ink
set label 4 'time per call (µs, log scale)' at screen across(18), down((60 + bottom) / 2) \
    center rotate by 90 tc rgb ink

peer(i, choices) = word(choices, (i - ours - 1) % words(choices) + 1) + 0
do for [i = 1:series] {
    dashes = i == series ? 2 : i == 2 && ours == 2 ? 3 : 1
    set style line i lw (i == 1 ? 2.4 : 1.5) ps (columns == 3 ? 0.65 : 0.8) \
        lc rgb (i <= ours ? colour(2) : i == series ? colour(4) : \
                peer(i, '0xD55E00 0x0072B2 0xB35C93 0x8C6D1F 0x1F2328')) \
        pt (i == 1 ? 7 : i <= ours ? 6 : i == series ? -1 : peer(i, '4 8 12 10 14 2')) \
        dt dashes
    y = key_y(i, bottom + 32)
    set arrow i from screen key_x(i) - across(16), y to screen key_x(i) + across(16), y nohead ls i
    set label 10 + i names[i] at screen key_x(i), y left offset 2.6, -0.3 tc rgb ink point ls i
}

set logscale xy
set border 3 lc rgb colour(4)
set ytics nomirror out scale 0.5,0 offset 0.5,0 tc rgb ink
set grid ytics ls 100
set multiplot
do for [panel = 0:panels - 1] {
    end(i) = word($panels[panel + 1], i) + 0.0
    x = 80 + pitch * (panel % columns)
    y = 88 + row_height * (panel / columns)
    eval frame(x, x + pitch - 66, y, y + row_height - 66)
    set xrange [end(2) / 1.25:end(3) * 1.25]
    set yrange [end(4) / 1.25:end(5) * 1.25]
    eval log_tics('y', end(4) / 1.25, end(5) * 1.25, row_height - 66)
    set xtics ()
    octaves = log(end(3) / end(2)) / log(2)
    set for [e = 0:20:1 + floor(octaves * 44 / (pitch - 66))] xtics add (sprintf('%d', 2**e) 2**e)
    set label 5 word($panels[panel + 1], 1) at graph 0, graph 1 offset 0, 0.7 \
        font 'Arial Bold,13' tc rgb ink
    plot for [i = series:1:-1] $data index panel * series + i - 1 using 1:2 with linespoints ls i
    unset label
    unset arrow
}
unset multiplot

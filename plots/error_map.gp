# Where a product or a quantized tensor is wrong, as 'fp4lab diagnose --plot' draws it.
# Variables: kind (pdf, svg or png), is_product, rows, cols, cell_rows, cell_cols.
# Columns: a cell's row and column, its severity (1 within the bound, 2 wrong, 3 NaN or Inf), and
# log10 of its largest error over the RMS of the expected values.

width = 900
height = 520
eval start
if (kind eq 'png') {
    set terminal pngcairo size 2 * width, 2 * height font 'Arial,13' fontscale 1.5 linewidth 2 \
        noenhanced
}
if (kind eq 'pdf') {
    set terminal pdfcairo size width / 100.0, height / 100.0 font 'Arial,13' noenhanced
}
eval frame(84, 770, 70, 430)

# Row 0 is at the top, as in a printed matrix. The tics fall where tiles begin.
tic_step(count) = count <= 8 ? 1 : 2**ceil(log(count / 8.0) / log(2) - 1e-9)
set border 15 front
set xrange [0:cols]
set yrange [rows:0]
set format xy '%.0f'
set xtics tic_step(cols)
set ytics tic_step(rows) nomirror out scale 0.5,0 tc rgb ink
set xlabel is_product ? 'column of C (N)' : 'column (K)' offset 0, 0.6 tc rgb ink
set ylabel is_product ? 'row of C (M)' : 'row' tc rgb ink

set palette defined (0 '#fed976', 1 '#fd8d3c', 2 '#e31a1c', 3 '#800026')
set cbrange [-4:1]
set cbtics ('≤ 0.01%%' -4, '0.1%%' -3, '1%%' -2, '10%%' -1, '100%%' 0, '≥ 1000%%' 1) tc rgb ink
set cblabel 'error over the RMS expected value' tc rgb ink
set colorbox user origin screen across(782), down(430) size screen across(14), 1 - down(360)

allowed = 0x9ECAE1
key_at(x) = sprintf("at screen %f, %f", across(x), down(500))
eval "set label 3 '□ equal' tc rgb ink " . key_at(84)
eval "set label 4 '■ NaN or Inf on one side' tc rgb ink " . key_at(170)
if (is_product) {
    eval "set label 5 '■' tc rgb allowed " . key_at(360)
    eval "set label 6 'differs, but within the bound' tc rgb ink " . key_at(374)
}

# The outlines close the seams that smoothing leaves between cells.
ending(index, size, count) = (index + 1) * size < count ? (index + 1) * size : count
only(severity, value) = column(3) == severity ? value : NaN
box = '($1 * cell_rows):($2 * cell_cols):(ending($2, cell_cols, cols)):($1 * cell_rows):' . \
      '(ending($1, cell_rows, rows))'
set style fill solid border
plot $data using (only(1, $2 * cell_cols)):@box with boxxyerror lw 0.5 lc rgb allowed, \
     $data using (only(2, $2 * cell_cols)):@box:4 with boxxyerror lw 0.5 lc palette, \
     $data using (only(3, $2 * cell_cols)):@box with boxxyerror lw 0.5 lc rgb ink

#include <math.h>

#include "tests/diagnose/kernel.h"

TestSuite(error_map, .init = shell_open, .fini = files_close);

/* A gnuplot that prints its input, so that the figure is the script. */
#define ECHOING                                                                                    \
    "mkdir -p bin && printf '#!/bin/sh\\nexec cat\\n' >bin/gnuplot && chmod +x bin/gnuplot && "    \
    "PATH=$PWD/bin:$PATH "

static void write_case(const kernel *k, const void *c) {
    const fp4_product *product = &k->given.product;
    write_matrix("@a", &product->a);
    write_matrix("@b", &product->b[0]);
    write_array("@c.npy",
                (fp4_array){FP4_ELEMENT_BF16, 2, {product->a.rows, product->b[0].rows}, c, ""});
}

Test(error_map, a_cell_is_marked_where_an_output_is_wrong_and_nowhere_else) {
    kernel k = correct_kernel(FP4_MXFP4_MM, (fp4_shape){70, 272, 64, 1}, FP4_DATA_CONTEST, 1);
    uint16_t *c = run_kernel(&k);
    c[5 * 272 + 9] ^= 0x8000;
    fp4_store(FP4_BF16, c, 70 * 272 - 1, NAN);
    write_case(&k, c);
    shell_result result =
        shell_run(ECHOING "fp4lab diagnose --a a --b b --got c.npy --plot map.svg");
    cr_expect_eq(result.status, 1, "%s", result.err);
    cr_expect_str_eq(strstr(result.out, "cause:"), "cause: unknown\n");
    EXPECT_TEXT(shell_read("map.svg"), "2 of 19040 outputs are outside the bound");
    cr_expect_str_eq(shell_run("sed -n '3,/^END/p' map.svg | cut -f 1-3").out,
                     "2\t2\t2\n34\t67\t3\nEND\n");
}

Test(error_map, is_drawn_in_each_format_even_of_one_right_output_or_of_a_tensor) {
    kernel k = correct_kernel(FP4_MXFP4_MM, (fp4_shape){1, 16, 64, 1}, FP4_DATA_CONTEST, 1);
    k.given.product.b[0].rows = 1;
    write_case(&k, run_kernel(&k));
    SUCCEEDS("diagnose --a @a --b @b --got @c.npy --plot @map.pdf");
    cr_expect_arr_eq(file_bytes("@map.pdf").bytes, "%PDF", 4);
    SUCCEEDS("diagnose --a @a --b @b --got @c.npy --plot @map.PNG");
    cr_expect_arr_eq(file_bytes("@map.PNG").bytes, "\x89PNG", 4);
    DIFFERS("diagnose --input " GOLDEN "gauss-bf16/input.npy --recipe mx-floor --got " GOLDEN
            "gauss-bf16/mx-ggml --plot @map.svg");
    EXPECT_TEXT(shell_read("map.svg"), "cause: tie-rule");
    EXPECT_TEXT(shell_read("map.svg"), "of 9472 dequantized values differ");
}

Test(error_map, a_bad_name_or_no_gnuplot_leaves_no_file) {
    kernel k = correct_kernel(FP4_MXFP4_MM, (fp4_shape){2, 16, 64, 1}, FP4_DATA_CONTEST, 1);
    write_case(&k, run_kernel(&k));
    REFUSES("map.jpg: a figure's name ends in",
            "diagnose --a @a --b @b --got @c.npy --plot @map.jpg");
    shell_result result = shell_run("command=$(command -v fp4lab); PATH=/nowhere $command diagnose "
                                    "--a a --b b --got c.npy --plot map.svg");
    cr_expect_eq(result.status, 2);
    EXPECT_TEXT(result.err, "map.svg: gnuplot is not installed");
    EXPECT_TEXT(result.out, "cause: none\n");
    cr_expect_neq(shell_run("ls -A | grep map").status, 0);
}

Test(error_map, a_product_with_a_bias_is_drawn) {
    shell_result result = shell_run("cp \"$OLDPWD\"/tests/diagnose/cases/bias/* . && " ECHOING
                                    "fp4lab diagnose --a a --b b --out-type bf16 --got got.npy "
                                    "--bias bias.npy --plot map.svg");
    cr_expect_eq(result.status, 1, "%s", result.err);
    EXPECT_TEXT(shell_read("map.svg"), "of 384 outputs are outside the bound");
}

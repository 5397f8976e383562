/* Results files: what is written, and the forms in which they come back. */
#include <math.h>
#include <stdio.h>

#include "experiments/results/columns.h"
#include "tests/report/fixture.h"

TestSuite(results, .init = shell_open, .fini = fixture_close);

#define HEADER                                                                                     \
    "format,problem,variant,config,m,n,k,l,data,seed,device,protocol,verdict,median_us,noise,"     \
    "floor_us,commit\n"
#define SEMICOLON_HEADER                                                                           \
    "format;problem;variant;config;m;n;k;l;data;seed;device;protocol;verdict;median_us;noise;"     \
    "floor_us;commit\n"
#define ROW "1,mxfp4-mm,a/b/c,,4,2880,512,1,contest,7,Card µ,stream,exact,1234.5,0.02,2,abc\n"

static void expect_the_row(const char *path) {
    fixture_rows.count = 0;
    cr_assert_eq(fp4_rows_read(path, &fixture_rows, &fixture_error), FP4_OK, "%s",
                 fixture_error.text);
    cr_assert_eq(fixture_rows.count, 1);
    const fp4_row *row = fixture_rows.items;
    cr_expect_str_eq(row->problem, "mxfp4-mm");
    cr_expect_str_eq(row->device, "Card µ");
    cr_expect_str_eq(row->protocol, "stream");
    cr_expect_str_eq(row->commit, "abc");
    cr_expect(row->shape.n == 2880 && row->seed == 7 && row->verdict == FP4_EXACT);
    cr_expect(row->median_us == 1234.5 && row->noise == 0.02 && isnan(row->read_floor_us));
}

static void expect_refusal(const char *text, const char *cause) {
    const char *path = shell_write("bad.csv", text);
    cr_expect_eq(fp4_rows_read(path, &fixture_rows, &fixture_error), FP4_INVALID, "%s", text);
    EXPECT_TEXT(fixture_error.text, path);
    EXPECT_TEXT(fixture_error.text, cause);
    cr_expect_eq(fixture_rows.count, 0);
}

Test(results, every_column_survives_a_round_trip) {
    static const char *const notes[] = {"a, \"b\"; c\nd", "=1+1", "'quoted", "-x",   "@at",
                                        " padded",        "007",  "1e5",     "日本", ""};
    for (int i = 0; i < FP4_COUNT(notes); i++) {
        fp4_row *row = fixture_add("auto", fixture_shapes[0], i ? 0.000123456 * i : NAN);
        SET_TEXT(row->note, notes[i]);
        row->seed = i % 2 ? UINT64_MAX : 0;
        row->verdict = (fp4_verdict)(i % (FP4_SKIPPED + 1));
    }
    cr_assert_eq(fp4_rows_write(shell_path("a.csv"), &fixture_rows, NULL), FP4_OK);
    cr_assert_eq(fp4_rows_read(shell_path("a.csv"), &fixture_rows, NULL), FP4_OK);
    cr_assert_eq(fixture_rows.count, 2 * FP4_COUNT(notes));
    for (int i = 0; i < FP4_COUNT(notes); i++) {
        for (const fp4_column *column = fp4_columns; column->name; column++) {
            char written[FP4_CELL_BYTES], read[FP4_CELL_BYTES];
            fp4_cell_format(column, &fixture_rows.items[i], written);
            fp4_cell_format(column, &fixture_rows.items[i + FP4_COUNT(notes)], read);
            cr_expect_str_eq(read, written);
        }
    }
}

Test(results, an_infinite_error_does_not_come_back_as_unmeasured) {
    fixture_add("peer_a", fixture_shapes[0], 1)->error = INFINITY;
    cr_assert_eq(fp4_rows_write(shell_path("a.csv"), &fixture_rows, NULL), FP4_OK);
    cr_expect_eq(shell_rows("a.csv")->items[0].error, 1e308);
}

Test(results, text_is_no_formula_or_number_to_a_spreadsheet) {
    fp4_row *row = fixture_add("auto", fixture_shapes[0], 1);
    SET_TEXT(row->note, "=HYPERLINK(1)");
    SET_TEXT(row->commit, "123e45678901");
    row->seed = UINT64_C(1234567890123456789);
    cr_assert_eq(fp4_rows_write(shell_path("a.csv"), &fixture_rows, NULL), FP4_OK);
    EXPECT_TEXT(shell_read("a.csv"), ",'=HYPERLINK(1),");
    EXPECT_TEXT(shell_read("a.csv"), ",'123e45678901,");
    EXPECT_TEXT(shell_read("a.csv"), ",'1234567890123456789,");
}

Test(results, a_file_from_a_spreadsheet_reads_the_same) {
    static const char *const forms[] = {
        HEADER ROW,
        "\xEF\xBB\xBF" HEADER ROW "\r\n\r\n\x1A",
        "Run of Monday,,,\r\n\r\n" HEADER ",,,,\n# a remark\n" ROW ",,,\n",
        HEADER HEADER ROW,
        HEADER
        "1,mxfp4-mm,a/b/c,,4,\"2,880\",512,1,contest,7,Card\xA0\xB5,stream,exact,\"1,234.50\","
        "2%,2,abc",
        "sep=;\r" SEMICOLON_HEADER
        "1;mxfp4-mm;a/b/c;;4;2.880;512;1,0;contest;7;Card µ;stream;exact;1.234,5;2,0E-02;2;abc\r",
        "Mine\tCommit\tFloor us\tNOISE\tmedian-us\tverdict\tprotocol\tdevice\tseed\tdata\tl\tk\tn\t"
        "m\tconfig\tvariant\tproblem\tformat\tread_floor_us\n"
        "x\tABC\t2\t.02\t 1 234.5 \tExact\tStream\t\"Card µ\"\t=\"7\"\tcontest\t1\t512\t2880\t4\t"
        "\ta/b/c\tMXFP4-MM\t1\tN/A\n"};
    for (int i = 0; i < FP4_COUNT(forms); i++)
        expect_the_row(shell_write("a.csv", forms[i]));
}

Test(results, utf16_reads_the_same_in_both_byte_orders) {
    static const uint_least16_t text[] = u"\uFEFF" HEADER ROW;
    for (int shift = 0; shift <= 8; shift += 8) {
        FILE *file = fopen(shell_path("a.csv"), "wb");
        cr_assert_not_null(file);
        for (int i = 0; text[i]; i++) {
            (void)fputc(text[i] >> shift & 0xFF, file);
            (void)fputc(text[i] >> (8 - shift) & 0xFF, file);
        }
        cr_assert_eq(fclose(file), 0);
        expect_the_row(shell_path("a.csv"));
    }
}

Test(results, what_could_be_misread_is_refused) {
    expect_refusal(SEMICOLON_HEADER "1;p;v;;4;16;64;1;d;7;c;stream;exact;1,234;;2;abc\n",
                   "line 2: median_us: '1,234' may have a decimal mark");
    expect_refusal(HEADER ROW "1,p,v,,4,16,64,1,d,7,c,stream,exact,\"1,5\",,2,abc\n",
                   "line 3: median_us: '1,5' has ',' for its decimal mark, but line 2");
    expect_refusal(HEADER "1,p,v,,4,16,64,1,d,1.2E+18,c,stream,exact,1,,2,abc\n", "lost digits");
    expect_refusal(HEADER "1,p,v,,4,16,64,1,d,7,c,stream,exact,1,5,0,2,2,abc\n", "19 cells");
    expect_refusal(HEADER ROW "1,p,v,,4,16,64,1,d,7,c,stream,exact,12", "cut short");
    expect_refusal(HEADER "#REF!,p,v,,4,16,64,1,d,7,c,stream,exact,1,,2,abc\n", "format: '#REF!'");
}

Test(results, a_bad_file_is_refused_with_its_cause) {
    expect_refusal("", "empty");
    expect_refusal("a,b\n1,2\n", "not a results file");
    expect_refusal("PK\3\4...", "workbook");
    expect_refusal("format,problem,variant,config\n", "no column 'm'");
    expect_refusal("m," HEADER, "more than one column 'm'");
    expect_refusal(HEADER "3,p,v,,4,16,64,1,d,7,c,stream,exact,1,,2,abc\n", "reads format 2");
    expect_refusal(HEADER "1,p,v,,4.5,16,64,1,d,7,c,stream,exact,1,,2,abc\n", "not a whole");
    expect_refusal(HEADER "1,p,v,,,16,64,1,d,7,c,stream,exact,1,,2,abc\n", "m: is empty");
    expect_refusal(HEADER "1,p,v,,4,16,64,1,d,7,c,stream,fine,1,,2,abc\n", "verdict: 'fine'");
    expect_refusal(HEADER "1,p,v,,4,16,64,1,d,7,c,stream,exact,-1,,2,abc\n", "negative");
    expect_refusal(HEADER "1,p,v,,4,16,64,1,d,7,c,stream,exact,1e399,,2,abc\n", "too large");
    expect_refusal(HEADER "1,p,v,,4,16,64,1,d,7,c,a protocol too long,exact,1,,2,a\n", "15 bytes");
    expect_refusal(HEADER "1,p,\"v,,4\n", "never closed");
}

Test(results, an_endless_file_stops_at_the_limit) {
    cr_expect_eq(fp4_rows_read("/dev/zero", &fixture_rows, &fixture_error), FP4_INVALID);
    EXPECT_TEXT(fixture_error.text, "larger than the limit");
}

Test(results, damaged_files_are_read_or_refused_whole) {
    static const char spoilers[] = "\",;.\n\r'=e-9 \t#\xFF\xC2";
    uint64_t state = 1;
    for (int trial = 0; trial < 2000; trial++) {
        char text[] = HEADER ROW ROW;
        for (int i = 0; i < 3; i++) {
            state = state * UINT64_C(6364136223846793005) + 1;
            text[(state >> 40) % (sizeof text - 1)] = spoilers[(state >> 20) % sizeof spoilers];
        }
        fixture_rows.count = 0;
        fp4_status status = fp4_rows_read(shell_write("a.csv", text), &fixture_rows, NULL);
        cr_assert(status == FP4_OK ? fixture_rows.count <= 2
                                   : status == FP4_INVALID && fixture_rows.count == 0);
    }
}

Test(results, later_rows_replace_those_for_the_same_measurement) {
    fixture_add("auto", fixture_shapes[0], 5);
    fixture_add("auto", fixture_shapes[0], 7)->seed = 2;
    fixture_add("auto", fixture_shapes[0], 6);
    int64_t replaced = 0;
    cr_assert_eq(fp4_merge_finish(&fixture_rows, &replaced, NULL), FP4_OK);
    cr_assert(replaced == 1 && fixture_rows.count == 2);
    cr_expect_eq(fixture_rows.items[0].median_us, 6);
}

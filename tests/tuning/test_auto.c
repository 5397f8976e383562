/* What `auto` picks, from a ladder whose steps only plan. */
#include "tests/support/shell.h"
#include "variants/auto.h"
#include "variants/tuning.h"

TestSuite(auto_choice, .init = shell_open, .fini = shell_close);

#define LADDER "mxfp4-mm/card/"
#define HEADER "format,device,variant,m,n,k,l,config\n"
#define ENTRY(step, config) "1,Card," LADDER step ",4,16,64,1," config "\n"

static fp4_status plan_unestimated(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    (void)config;
    return plan->task.shape.m > 1000 ? fp4_fail(error, FP4_UNSUPPORTED, "M is too large") : FP4_OK;
}

/* 03 expects M clocks, and 04 expects 10. */
static fp4_status plan_estimated(fp4_plan *plan, fp4_config *config, fp4_error *error) {
    if (plan->device->architecture != 90)
        return fp4_fail(error, FP4_UNSUPPORTED, "needs sm_90");
    config->values[0] = config->values[0] == FP4_BY_SHAPE ? 8 : config->values[0];
    if (config->values[0] == 32)
        return fp4_fail(error, FP4_UNSUPPORTED, "the tile does not fit");
    plan->overlaps = config->values[1] > 0;
    plan->expected_clocks = strstr(plan->variant->name, "03") ? (double)plan->task.shape.m : 10;
    return FP4_OK;
}

#define PLAIN(path)                                                                                \
    &(const fp4_variant) {                                                                         \
        FP4_VARIANT_VERSION, path, .plan = plan_unestimated                                        \
    }
#define ESTIMATED(path)                                                                            \
    &(const fp4_variant) {                                                                         \
        FP4_VARIANT_VERSION, path, .plan = plan_estimated, .parameters = {                         \
            {"tile", "", FP4_BY_SHAPE, 3, {8, 16, 32}},                                            \
            {"overlap", "", 1, 3, {0, 1, 2}}                                                       \
        }                                                                                          \
    }

static const fp4_variant *const variants[] = {
    PLAIN(LADDER "01_a"),         PLAIN(LADDER "02_b"),
    ESTIMATED(LADDER "03_c"),     ESTIMATED(LADDER "04_d"),
    PLAIN(LADDER "05_e"),         PLAIN(LADDER "peer_x"),
    PLAIN("mxfp4-mm/other/09_z"), NULL};

static const fp4_variant automatic = {FP4_VARIANT_VERSION, LADDER "auto",
                                      .parameters = {FP4_AUTO_PARAMETERS}};
static const fp4_runtime runtime = {.target = "card"};
static fp4_device device = {.runtime = &runtime, .name = "Card", .architecture = 90};
static fp4_plan plan;

/* The note, or else the error. */
static const char *pick(int64_t m, const char *settings, const char *builtin, const char *users) {
    static fp4_error error;
    fp4_auto_sources sources = {variants, (const char *[]){builtin, NULL},
                                users ? shell_write("mine.csv", users) : NULL};
    fp4_config config = fp4_config_preset(&automatic);
    cr_assert_eq(fp4_config_parse(&automatic, settings, &config, NULL), FP4_OK);
    plan = (fp4_plan){&automatic, &device, .task = {FP4_MXFP4_MM, {m, 16, 64, 1}, FP4_BF16, 1}};
    return fp4_auto_plan_from(&sources, &plan, &config, &error) == FP4_OK ? plan.note : error.text;
}

Test(auto_choice, the_rule_takes_the_lowest_estimate) {
    cr_expect_str_eq(pick(4, "", NULL, NULL), "03_c tile=8 overlap=1, by rule");
    cr_expect_str_eq(plan.variant->name, LADDER "03_c");
    cr_expect_str_eq(pick(40, "", NULL, NULL), "04_d tile=8 overlap=1, by rule");
}

Test(auto_choice, without_estimates_the_rule_takes_the_last_step_that_accepts) {
    device.architecture = 80;
    cr_expect_str_eq(pick(4, "", NULL, NULL), "05_e, by rule");
    cr_expect_str_eq(pick(2000, "", NULL, NULL), "no step takes this case (05_e: M is too large)");
}

Test(auto_choice, an_entry_is_for_one_device_problem_target_and_shape) {
    const char *table = HEADER ENTRY("04_d", "tile=16") "1,Other," LADDER "01_a,4,16,64,1,\n"
                                                        "1,Card,nvfp4-gemm/card/01_a,4,16,64,1,\n"
                                                        "1,Card,mxfp4-mm/other/09_z,4,16,64,1,\n";
    cr_expect_str_eq(pick(4, "", table, NULL), "04_d tile=16 overlap=1, by the built-in table");
    EXPECT_TEXT(pick(5, "", table, NULL), "by rule");
}

Test(auto_choice, the_users_entries_override_and_the_other_built_in_ones_stay) {
    const char *builtin = HEADER ENTRY("04_d", "") "1,Card," LADDER "02_b,5,16,64,1,\n";
    cr_expect_str_eq(pick(4, "", builtin, HEADER ENTRY("01_a", "")), "01_a, by your table");
    cr_expect_str_eq(pick(5, "", builtin, HEADER ENTRY("01_a", "")), "02_b, by the built-in table");
}

Test(auto_choice, its_parameters_turn_off_overlap_and_the_tables) {
    const char *table = HEADER ENTRY("04_d", "overlap=2");
    EXPECT_TEXT(pick(4, "", table, NULL), "04_d tile=8 overlap=2");
    EXPECT_TEXT(pick(4, "overlap=0", table, NULL), "04_d tile=8 overlap=0");
    cr_expect_eq(plan.overlaps, 0);
    cr_expect_str_eq(pick(4, "overlap=0 table=0", table, "not a table"),
                     "03_c tile=8 overlap=0, by rule");
}

Test(auto_choice, a_stale_entry_falls_back_to_the_rule_and_says_why) {
    static const char *const cases[][2] = {
        {HEADER ENTRY("07_gone", ""), "there is no step 07_gone"},
        {HEADER ENTRY("peer_x", ""), "there is no step peer_x"},
        {HEADER ENTRY("auto", ""), "there is no step auto"},
        {HEADER ENTRY("04_d", "renamed=1"), "has no parameter 'renamed'"},
        {HEADER ENTRY("04_d", "tile=7"), "tile=7 is not one of"},
        {HEADER ENTRY("04_d", "tile=32"), "the tile does not fit"}};
    for (int i = 0; i < FP4_COUNT(cases); i++) {
        const char *note = pick(4, "", NULL, cases[i][0]);
        EXPECT_TEXT(note, "03_c tile=8 overlap=1, by rule; your table's entry is stale: ");
        EXPECT_TEXT(note, cases[i][1]);
    }
}

Test(auto_choice, tables_open_as_editors_spreadsheets_and_later_releases_leave_them) {
    static const char *const tables[] = {
        "\xEF\xBB\xBF"
        "format;device;variant;m;n;k;l;config\r\n1;\"Card\";" LADDER "01_a;4;16;64;1;\r\n\r\n",
        "Config,L,K,N,M,new,Variant,Device,Format\n,1,64,16,4,x," LADDER "01_a,Card,1",
        "Tuned on Monday\n\n" HEADER "1.0,Card," LADDER "01_a,4.0,16.0,64.0,1.0,\n",
        HEADER ENTRY("02_b", "") HEADER ENTRY("01_a", "")};
    for (int i = 0; i < FP4_COUNT(tables); i++)
        cr_expect_str_eq(pick(4, "", NULL, tables[i]), "01_a, by your table");
    EXPECT_TEXT(pick(4, "", NULL, ""), "by rule");
}

Test(auto_choice, a_bad_table_is_an_error_with_its_file_line_and_cause) {
    static const char *const cases[][2] = {
        {"m,n,k\n", "mine.csv: line 1: not a tuning table: it has no column 'format'"},
        {"format,variant,m,verdict\n", "line 1: not a tuning table: it has a column 'verdict'"},
        {HEADER "3,Card," LADDER "01_a,4,16,64,1,\n", "line 2: format: 3 is from a later release"},
        {HEADER "1,Card," LADDER "01_a,4x,16,64,1,\n", "line 2: m: '4x' is not a number"},
        {HEADER "1,Card," LADDER "01_a,4,16,0,1,\n", "k: '0' is not from 1"},
        {HEADER "\n1,Card," LADDER "01_a,4,16\n", "line 3: k: is empty"},
        {HEADER ENTRY("04_d", "tile=8,overlap=1"), "9 cells"},
        {HEADER "1,," LADDER "01_a,4,16,64,1,\n", "device: is empty"},
        {HEADER "1,Card,01_a,4,16,64,1,\n", "not PROBLEM/TARGET/NAME"},
        {HEADER "1,\"Card\n", "never closed"}};
    for (int i = 0; i < FP4_COUNT(cases); i++)
        EXPECT_TEXT(pick(4, "", NULL, cases[i][0]), cases[i][1]);
}

Test(auto_choice, the_committed_tables_parse) {
    for (const char *const *text = fp4_builtin_tunings; *text; text++)
        EXPECT_TEXT(pick(4, "", *text, NULL), "by rule");
}

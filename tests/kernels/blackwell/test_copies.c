/* The model's copy engine and mbarriers: against the manual, an H100's record, and any card. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "experiments/tensors/npy.h"
#include "tests/kernels/blackwell/copies.h"
#include "tests/reference/support.h"
#include "variants/registry.h"

enum { WIDTH = 40, HEIGHT = 11, DEPTH = 2, WORDS = WIDTH * HEIGHT * DEPTH };

typedef struct box_case {
    int box[3], place[3], swizzled;
} box_case;

/* Inside the array, over each of its ends, and before its start. */
static const box_case cases[] = {{{32, 8, 1}, {0, 0, 0}, 1},  {{32, 16, 1}, {32, 0, 1}, 1},
                                 {{32, 12, 2}, {4, 3, 0}, 1}, {{32, 24, 1}, {-8, -2, 1}, 1},
                                 {{32, 8, 1}, {8, 1, 0}, 0},  {{12, 5, 3}, {36, 9, 0}, 0},
                                 {{4, 1, 1}, {0, 11, 0}, 0}};

enum { CASES = FP4_COUNT(cases) };

static fp4_error error;

/* Word i of the array holds i + 1. */
static copies_result run(fp4_device *device, const box_case *one) {
    const fp4_runtime *runtime = device->runtime;
    uint32_t words[WORDS];
    for (int i = 0; i < WORDS; i++)
        words[i] = (uint32_t)i + 1;
    void *input = NULL, *output = NULL;
    copies_result result;
    int failed = runtime->allocate(device, sizeof words, &input, &error) ||
                 runtime->allocate(device, sizeof result, &output, &error);
    fp4_boxed_array array = {.start = input,
                             .sizes = {WIDTH, HEIGHT, DEPTH},
                             .box = {one->box[0], one->box[1], one->box[2]},
                             .swizzled = one->swizzled};
    failed = failed || runtime->upload(device, input, words, sizeof words, &error) ||
             copies_launch(device, &array, one->place, output, &error) ||
             runtime->finish(device, &error) ||
             runtime->download(device, &result, output, sizeof result, &error);
    cr_assert(!failed, "%s", error.text);
    runtime->release(device, input);
    runtime->release(device, output);
    return result;
}

static uint32_t expected_word(const box_case *one, int index) {
    int line = index / one->box[0], within = index % one->box[0];
    if (index >= COPIES_WORDS - COPIES_RUN_WORDS)
        return (uint32_t)(index - (COPIES_WORDS - COPIES_RUN_WORDS) + 1);
    if (line >= one->box[1] * one->box[2])
        return COPIES_FILLER;
    int x = one->place[0] + (one->swizzled ? within ^ line % 8 * 4 : within);
    int y = one->place[1] + line % one->box[1], z = one->place[2] + line / one->box[1];
    int is_inside = x >= 0 && x < WIDTH && y >= 0 && y < HEIGHT && z < DEPTH;
    return is_inside ? (uint32_t)((z * HEIGHT + y) * WIDTH + x + 1) : 0;
}

Test(blackwell_copies, land_as_the_manual_says_and_only_once_awaited) {
    static const uint32_t states[COPIES_STATES] = {2, 2, 1, 1, 1, 2, 1, 1};
    fp4_device model;
    cr_assert_eq(fp4_blackwell_model_runtime.open(&model, &error), FP4_OK);
    for (int i = 0; i < CASES; i++) {
        copies_result result = run(&model, &cases[i]);
        cr_expect_arr_eq(result.states, states, sizeof states, "case %d", i);
        for (int word = 0; word < COPIES_WORDS; word++)
            cr_assert_eq(result.shared[word], expected_word(&cases[i], word), "case %d, word %d", i,
                         word);
    }
    model.runtime->close(&model);
}

Test(blackwell_copies, are_refused_for_a_map_that_the_driver_would_refuse) {
    static _Alignas(16) const uint32_t words[8];
    const fp4_boxed_array arrays[] = {
        {words + 1, {4, 1, 1}, {4, 1, 1}, 0, 0}, {words, {6, 1, 1}, {4, 1, 1}, 0, 0},
        {words, {4, 0, 1}, {4, 1, 1}, 0, 0},     {words, {4, 1, 1}, {4, 257, 1}, 0, 0},
        {words, {4, 1, 1}, {64, 1, 1}, 1, 0},    {words, {1 << 20, 1 << 18, 1}, {4, 1, 1}, 0, 0}};
    fp4_device model = {.is_model = 1};
    fp4_tensor_map_bytes map;
    for (int i = 0; i < FP4_COUNT(arrays); i++)
        cr_expect_eq(fp4_blackwell_map(&model, &arrays[i], &map, &error), FP4_INVALID, "%d", i);
}

static int open_card(fp4_device *card) {
    const fp4_runtime *hopper = fp4_runtime_find("hopper");
    if (fp4_blackwell_card_runtime.open(card, &error) == FP4_OK)
        return 1;
#ifndef FP4_BLACKWELL_CARD
    hopper = NULL;
#endif
    if (!hopper || hopper->open(card, &error) != FP4_OK)
        return 0;
    if (card->architecture < 90)
        hopper->close(card);
    return card->architecture >= 90;
}

static void expect_the_models(const copies_result *got) {
    fp4_device model;
    cr_assert_eq(fp4_blackwell_model_runtime.open(&model, &error), FP4_OK);
    for (int i = 0; i < CASES; i++) {
        copies_result expected = run(&model, &cases[i]);
        cr_expect_arr_eq(got[i].shared, expected.shared, sizeof expected.shared, "case %d", i);
        cr_expect_arr_eq(got[i].states, expected.states, sizeof(uint32_t[COPIES_STATES - 1]),
                         "case %d", i);
    }
    model.runtime->close(&model);
}

Test(blackwell_copies, land_on_the_model_as_they_did_on_an_h100) {
    static copies_result recorded[CASES];
    fp4_array bytes = golden_array("copy-engine", "results", NULL);
    cr_assert(bytes.values && fp4_array_bytes(&bytes) == sizeof recorded);
    memcpy(recorded, bytes.values, sizeof recorded);
    expect_the_models(recorded);
}

static void record(const char *path, const copies_result *results) {
    fp4_array bytes = {FP4_ELEMENT_U8, 2, {CASES, sizeof *results}, results, ""};
    fp4_outputs outputs = {0};
    fp4_status status = fp4_npy_write(&outputs, path, &bytes, &error);
    cr_assert_eq(fp4_outputs_finish(&outputs, status, &error), FP4_OK, "%s", error.text);
}

Test(blackwell_copies, land_on_a_card_as_on_the_model) {
    static copies_result got[CASES];
    fp4_device card;
    if (!open_card(&card))
        cr_skip_test("no card with TMA (sm_90 or later)");
    for (int i = 0; i < CASES; i++)
        got[i] = run(&card, &cases[i]);
    card.runtime->close(&card);
    const char *path = getenv("FP4LAB_RECORD_COPIES");
    if (path)
        record(path, got);
    expect_the_models(got);
}

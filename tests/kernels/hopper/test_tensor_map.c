/* Encoding tensor maps, for Hopper and Blackwell alike. */
#include "tests/reference/support.h"

#include <pthread.h>

#include "kernels/cuda/context.h"
#include "kernels/cuda/tensor_map.h"
#include "variants/registry.h"

static fp4_device card;
static fp4_boxed_array array = {.sizes = {32, 8, 1}, .box = {32, 8, 1}};

static void *map_array(void *error) {
    CUtensorMap map;
    (void)fp4_tensor_map(&card, &array, &map, error);
    return NULL;
}

static int open_card(const char *target) {
    const fp4_runtime *runtime = fp4_runtime_find(target);
    if (!runtime || runtime->open(&card, NULL) != FP4_OK)
        return 0;
    if (!card.is_model && card.architecture >= 90)
        return 1;
    card.runtime->close(&card);
    return 0;
}

Test(tensor_map, can_be_a_new_threads_first_call_to_cuda) {
    if (!open_card("hopper") && !open_card("blackwell"))
        cr_skip_test("no NVIDIA GPU with TMA");
    void *memory = NULL;
    FP4_REQUIRE_OK(card.runtime->allocate(&card, 1024, &memory, &error));
    array.start = memory;
    fp4_error error = {""};
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, map_array, &error), 0);
    cr_assert_eq(pthread_join(thread, NULL), 0);
    cr_expect_str_empty(error.text, "%s", error.text);
    card.runtime->release(&card, memory);
    card.runtime->close(&card);
}

static CUresult set_every_bit(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
                              void *start, const cuuint64_t *sizes, const cuuint64_t *strides,
                              const cuuint32_t *box, const cuuint32_t *every,
                              CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                              CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
    (void)type, (void)rank, (void)start, (void)sizes, (void)strides, (void)box, (void)every;
    (void)interleave, (void)swizzle, (void)promotion, (void)fill;
    memset(map, 0xFF, sizeof *map);
    return CUDA_SUCCESS;
}

static uint64_t cleared_bits(int architecture, int64_t bytes) {
    static fp4_cuda_context driver;
    driver.encode_tensor_map = (void *)set_every_bit;
    fp4_device device = {.architecture = architecture, .context = &driver};
    CUtensorMap map;
    array.sizes[1] = bytes / 128;
    FP4_REQUIRE_OK(fp4_tensor_map(&device, &array, &map, &error));
    return ~map.opaque[1];
}

Test(tensor_map, of_a_small_array_has_bit_85_clear_on_blackwell_alone) {
    cr_expect_eq(cleared_bits(100, (128 << 10) - 128), UINT64_C(1) << 21);
    cr_expect_eq(cleared_bits(121, 1024), UINT64_C(1) << 21);
    cr_expect_eq(cleared_bits(100, 128 << 10), 0);
    cr_expect_eq(cleared_bits(90, 1024), 0);
}

/* Users' HIP on the model, as mk/hip-model.sh builds it. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/cdna4/cdna4.h"
#include "tests/support/shell.h"

static fp4_device device;
static fp4_error error;
static uint32_t *words;

static void open_model(void) {
    shell_open();
    setenv(FP4_CDNA4_VARIABLE, "model", 1);
    cr_assert_eq(fp4_cdna4_runtime.open(&device, &error), FP4_OK);
    cr_assert_eq(device.runtime->allocate(&device, 1024, (void **)&words, &error), FP4_OK);
}

static void close_model(void) {
    device.runtime->release(&device, words);
    fp4_cdna4_runtime.close(&device);
    shell_close();
}

TestSuite(cdna4_dialect, .init = open_model, .fini = close_model);

static void need_clang(void) {
    if (!*fp4_cdna4_card_compiler)
        cr_skip_test("this build had no recent clang");
}

static shell_result build(const char *settings, const char *source, const char *flags) {
    shell_write("mine.hip", source);
    return shell_run("%s sh \"$OLDPWD\"/mk/hip-model.sh mine.hip mine.so %s", settings, flags);
}

#define GO "extern \"C\" void go(hipStream_t stream, unsigned *words, int which)"

static void *load(const char *settings, const char *source, const char *flags) {
    shell_result result = build(settings, source, flags);
    cr_assert_eq(result.status, 0, "%s", result.err);
    void *plugin = dlopen(shell_path("mine.so"), RTLD_NOW);
    cr_assert_not_null(plugin, "%s", dlerror());
    return plugin;
}

static fp4_status go(void *plugin, int which) {
    void (*function)(void *stream, uint32_t *words, int which) = NULL;
    *(void **)&function = dlsym(plugin, "go");
    function(device.stream, words, which);
    return device.runtime->finish(&device, &error);
}

Test(cdna4_dialect, of_contest_kernels_is_exact_on_the_edges) {
    need_clang();
    shell_result result = shell_run("fp4lab check --plugin $PLUGINS/cdna4/contest.so --variant "
                                    "'*/contest' --suite edges --data contest --csv rows.csv");
    cr_assert_eq(result.status, 0, "%s%s", result.out, result.err);
    const fp4_rows *rows = shell_rows("rows.csv");
    cr_expect_geq(rows->count, 9);
    for (const fp4_row *row = rows->items; row < rows->items + rows->count; row++)
        cr_expect_eq(row->verdict, FP4_EXACT);
}

static const char syntax[] =
    "#include <hip/hip_runtime.h>\n"
    "#include <utility>\n"
    "namespace mine { template <class P, class T> __global__ void add(T *to, T step) {\n"
    "    extern __shared__ T\n"
    "        lds[][2];\n"
    "    lds[threadIdx.x][1] = threadIdx.x + step;\n"
    "    asm volatile(\"s_waitcnt lgkmcnt(%0)\\n\\t\" \"s_barrier\"\n"
    "                 :: \"n\"(0) : \"memory\");\n"
    "    asm volatile(\"\" : \"+v\"(step));\n"
    "    std::memcpy(&step, &lds[127 - threadIdx.x][1], sizeof step);\n"
    "    to[threadIdx.x] = step; } }\n" /* line 11 */
    GO " {\n"
    "    if (which < 2) mine::add<std::pair<int, int>>\n"
    "        <<<dim3(1), 1024 >> 3,\n"
    "           1024, stream>>>(words + 200 * which, 5U);\n"
    "}\n";

static void expect_syntax(const char *settings) {
    void *plugin = load(settings, syntax, "");
    cr_assert_eq(go(plugin, 0), FP4_OK, "%s", error.text);
    for (uint32_t i = 0; i < 128; i++)
        cr_expect_eq(words[i], 127 - i + 5);
    cr_expect_eq(go(plugin, 1), FP4_INVALID);
    EXPECT_TEXT(error.text, "writes 4 bytes out of bounds, at mine.hip:11");
}

Test(cdna4_dialect, has_chevrons_extern_lds_and_assembly_and_keeps_the_lines) {
    expect_syntax("");
}

Test(cdna4_dialect, has_them_without_clang_too) {
    expect_syntax("HIP_MODEL_CXX=g++");
}

Test(cdna4_dialect, has_scalar_functions_and_ignores_a_builtin_declared_again) {
    void *plugin = load("",
                        "extern \"C\" __device__ int __builtin_amdgcn_ubfe(int, int, int)\n"
                        "    __asm(\"llvm.amdgcn.ubfe\");\n"
                        "__global__ void run(unsigned *words, float x) {\n"
                        "    words[0] = __float2int_rn(x) + 10 * __float2int_ru(x);\n"
                        "    words[1] = __float2int_rz(x * 1e20f);\n"
                        "    words[2] = __exp2f(__builtin_amdgcn_fmed3f(9, x, 4));\n"
                        "    words[3] = __builtin_amdgcn_ubfe(0xABCD, 4, 8); }\n" GO
                        " { run<<<1, 1, 0, stream>>>(words, 2.5f); }\n",
                        "");
    cr_assert_eq(go(plugin, 0), FP4_OK, "%s", error.text);
    cr_expect_arr_eq(words, ((uint32_t[]){32, INT32_MAX, 16, 0xBC}), 16);
}

Test(cdna4_dialect, has_the_16_bit_types_and_watches_wide_and_unaligned_vectors) {
    need_clang();
    void *plugin =
        load("",
             "#include <hip/hip_bf16.h>\n#include <hip/hip_fp16.h>\n"
             "typedef unsigned wide __attribute__((ext_vector_type(8)));\n"
             "typedef _Float16 halves __attribute__((ext_vector_type(2)));\n"
             "__global__ void run(unsigned *words, int at, float tie) {\n"
             "    __half tiny = __ushort_as_half(0x8003);\n"
             "    auto pair = __builtin_amdgcn_cvt_scalef32_pk_bf16_fp4(0xF300, 4, 1);\n"
             "    *(wide *)(words + at) = {__bfloat16_as_ushort(__float2bfloat16(tie)),\n"
             "        __builtin_bit_cast(unsigned short, __bf16(tie + 2)),\n"
             "        __half_as_ushort(tiny + tiny), __float_as_uint(__float2half(65520)),\n"
             "        __builtin_bit_cast(unsigned, pair),\n"
             "        __builtin_amdgcn_cvt_scalef32_pk_fp4_f16(1, halves{2.5, -3}, 1, 3)}; }\n" GO
             " { run<<<1, 1, 0, stream>>>(words, which, 257); }\n",
             "");
    cr_assert_eq(go(plugin, 1), FP4_OK, "%s", error.text);
    uint32_t expected[] = {0x4380, 0x4382, 0x8006, 0x7F800000, 0xC1C040C0, 0xD4000001};
    cr_expect_arr_eq(words + 1, expected, sizeof expected);
    cr_expect_eq(go(plugin, 250), FP4_INVALID);
    EXPECT_TEXT(error.text, "writes 32 bytes out of bounds, at mine.hip:8");
}

/* On Arm a library with few thread-local variables reaches them through descriptors, and the loader
 * never learns where they are. x86-64 does the same when it is asked to. */
Test(cdna4_dialect, finds_the_static_lds_of_a_small_plugin) {
#ifdef __x86_64__
    const char *flags = "-mtls-dialect=gnu2";
#else
    const char *flags = "";
#endif
    void *plugin = load("HIP_MODEL_CXX=g++",
                        "__global__ void run(unsigned *words, int from) {\n"
                        "    __shared__ unsigned few[8];\n"
                        "    few[threadIdx.x] = 7;\n"
                        "    __syncthreads();\n"
                        "    words[threadIdx.x] = few[from]; }\n" GO
                        " { run<<<1, 4, 0, stream>>>(words, which); }\n",
                        flags);
    cr_expect_eq(go(plugin, 3), FP4_OK, "%s", error.text);
    cr_expect_eq(words[0], 7);
    cr_expect_eq(go(plugin, 4), FP4_INVALID);
    EXPECT_TEXT(error.text, "reads LDS that nothing wrote, at mine.hip:5");
}

Test(cdna4_dialect, gives_each_kernel_of_a_file_its_own_160_kib) {
    void *plugin = load("",
                        "template <int WORDS> __global__ void run(unsigned *words) {\n"
                        "    __shared__ unsigned lds[WORDS];\n"
                        "    for (int i = threadIdx.x; i < WORDS; i += 64) lds[i] = i;\n"
                        "    __syncthreads();\n"
                        "    *words = lds[WORDS - 64 + threadIdx.x]; }\n" GO " {\n"
                        "    run<40960><<<1, 64, 4 * which, stream>>>(words);\n"
                        "    run<40000><<<1, 64, 0, stream>>>(words); }\n",
                        "");
    cr_expect_eq(go(plugin, 0), FP4_OK, "%s", error.text);
    cr_expect_eq(go(plugin, 1), FP4_INVALID);
    EXPECT_TEXT(error.text, "writes LDS beyond the 160 KiB that a block has, at mine.hip:3");
}

Test(cdna4_dialect, does_not_build_what_the_model_lacks) {
    static const char *const cases[][2] = {
        {"void f(int v) { asm volatile(\"s_nop 0\\n v_mov_b32 %0, 1\" : \"=v\"(v)); }",
         "the_model_lacks_this_instruction"},
        {"typedef int A __attribute__((vector_size(32)));\n"
         "typedef float C __attribute__((vector_size(16)));\n"
         "C f(A a, C c) { return __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(a, a, c, 0, 4, "
         "0, 1, 0, 1); }",
         "the_model_lacks_this_value"},
        {"int g() __asm(\"llvm.amdgcn.s.getpc\"); int f() { return g(); }", "amdgcn.s.getpc"},
        {"extern __shared__ int lds[];", "mine.hip:1:"}};
    for (int i = 0; i < FP4_COUNT(cases); i++) {
        shell_result result = build("", cases[i][0], "");
        cr_expect_neq(result.status, 0, "%s", cases[i][0]);
        EXPECT_TEXT(result.err, cases[i][1]);
    }
    cr_expect_str_eq(shell_run("ls").out, "mine.hip\n");
}

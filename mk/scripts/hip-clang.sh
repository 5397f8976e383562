#!/bin/sh
# Prints the first clang that can compile and link gfx950's FP4 conversion, or nothing.
kernel='__attribute__((global)) void k(unsigned *w, float x) {
    *w = __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(*w, x, x, x, 0);
}'
scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT
# Since ROCm 10 it is in a folder such as core-10.0, and the old links may be missing.
rocm=${ROCM_PATH:-/opt/rocm}
for clang in "$rocm/llvm/bin/clang++" "$rocm/lib/llvm/bin/clang++" \
    "$rocm"/core*/lib/llvm/bin/clang++ "$rocm"/core*/llvm/bin/clang++ amdclang++ clang++-22 clang++; do
    command -v "$clang" >/dev/null || continue
    if echo "$kernel" | "$clang" -x hip --offload-arch=gfx950 -nogpuinc -nogpulib \
        --offload-device-only --no-gpu-bundle-output - -o "$scratch/k" 2>/dev/null; then
        echo "$clang"
        break
    fi
done

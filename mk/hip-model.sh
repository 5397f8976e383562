#!/bin/sh
# Builds a HIP file as a plugin for the wavefront model: hip-model.sh FILE PLUGIN.so [FLAG...]
# The compiler is $HIP_MODEL_CXX, or else the first clang that has __bf16, or else g++. $LDLIBS goes
# to the linker.
set -eu
if [ $# -lt 2 ]; then
    echo 'usage: hip-model.sh FILE PLUGIN.so [FLAG...]' >&2
    exit 2
fi
source=$1 plugin=$2
shift 2
root=$(cd "$(dirname "$0")/.." && pwd)

find_compiler() {
    rocm=${ROCM_PATH:-/opt/rocm}
    for clang in clang++-22 "$rocm"/llvm/bin/clang++ "$rocm"/core*/lib/llvm/bin/clang++ amdclang++ \
        clang++; do
        if printf '#include <cmath>\n__bf16 twice(__bf16 x) { return x + x; }\n' |
            "$clang" -x c++ -fsyntax-only - 2>/dev/null; then
            echo "$clang"
            return
        fi
    done
    echo g++
}
compiler=${HIP_MODEL_CXX:-$(find_compiler)}

# The sanitizer only makes the compiler announce each access: see kernels/model/hooks.hpp.
# Branches are not merged, or a fault would get the wrong line.
if "$compiler" -dM -E -x c++ /dev/null | grep -q __clang__; then
    set -- -DFP4_ADDRESS_HOOKS -fsanitize=address -fsanitize-address-outline-instrumentation \
        -fsanitize-address-use-after-return=never -fno-sanitize-address-use-after-scope \
        -mllvm -asan-stack=0 -mllvm -asan-globals=0 -mllvm -asan-opt=0 \
        -mllvm -asan-constructor-kind=none -Xclang -fconvergent-functions -fmax-type-align=8 \
        -mllvm -enable-tail-merge=false -mllvm -simplifycfg-sink-common=false \
        -mllvm -simplifycfg-hoist-common=false \
        -gline-tables-only -gdwarf-4 -Qunused-arguments -Wno-pass-failed "$@"
else
    # g++ would only warn that it ignores ext_vector_type, and go on with a scalar.
    set -- -fsanitize=thread --param tsan-instrument-func-entry-exit=0 -flax-vector-conversions \
        -fno-tree-loop-distribute-patterns -fno-tree-tail-merge -fno-crossjumping -g1 \
        -Werror=attributes -Wno-unknown-pragmas "$@"
fi
set -- -std=c++20 -O2 -fPIC -ffp-contract=off -fno-strict-aliasing -fsigned-char -Wno-psabi \
    -D__gfx950__ -D__HIP_PLATFORM_AMD__ -I"$root" -I"$root/kernels/cdna4/include" "$@"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch" "$plugin.new"' EXIT
"$compiler" "$@" -include "$root/kernels/cdna4/model/rewritten.hpp" -E -x c++ "$source" \
    -o "$scratch/hip.ii"
LC_ALL=C sed -E -z -f "$root/mk/scripts/hip-model.sed" "$scratch/hip.ii" >"$scratch/model.ii"
"$compiler" "$@" -c "$scratch/model.ii" -o "$scratch/model.o"
# shellcheck disable=SC2086 # LDLIBS is a list
"$compiler" -shared "$scratch/model.o" -Wl,--as-needed,--no-undefined ${LDLIBS:-} -o "$plugin.new"
mv "$plugin.new" "$plugin"

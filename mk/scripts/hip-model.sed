# Rewrites preprocessed HIP as C++ for kernels/cdna4/model/rewritten.hpp, and keeps every line where
# it is. Run it with -E -z.

# kernel<T><<<grid, block>>>(arguments)
s/([A-Za-z_][A-Za-z0-9_:]*(\s*<([^<>;{}]|<[^<>;{}]*>)*>)?)(\s*)<<<([^;]*)>>>(\s*\()/fp4::model::chevrons([=](auto... fp4_arguments) { \1(fp4_arguments...); },\4\5)\6/g

# extern __shared__ T name[]; The braces make it an error outside a function.
s/\bextern\b([^;{}]*)\bthread_local\b([^;{}]*)\b([A-Za-z_][A-Za-z0-9_]*)(\s*\[\s*\][^;]*);/typedef \1\2 fp4_type_of_\3\4; auto \&\3 = *({ (fp4_type_of_\3 *)fp4::model::dynamic_lds(); });/g

# asm volatile("s_waitcnt ..." ::: "memory"); and an empty one. The operands become a comment.
s/\b(asm|__asm|__asm__)(\s+(volatile|__volatile__))?(\s*)\((\s*"(\s|\\[nt])*(s|v|ds|buffer|global)_[^"]*"(\s*"[^"]*")*)([^;]*)\)(\s*;)/fp4::model::assembly\4(\5 \/* \9 *\/);/g
s/\b(asm|__asm|__asm__)(\s+(volatile|__volatile__))?(\s*\(\s*""\s*):([^;]*)\)(\s*;)/__asm__ volatile\4::: "memory" \/* \5 *\/)\6/g

# extern "C" T __builtin_amdgcn_name(...); clang ignores it, and keeps its builtin.
s/\bextern\s+"C"([^;{}()]*\b__builtin_amdgcn_[^;{}]*);/\/* \1 *\//g

# void load(...) __asm("llvm.amdgcn.raw.buffer.load.lds");
s/"llvm\.amdgcn\./"fp4.amdgcn./g

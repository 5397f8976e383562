#!/bin/sh
# Lists what nvcc made of some Blackwell variants, from the PTX that it kept and from the
# assembler's log: blackwell.sh OBJECT...
set -eu
for object in "$@"; do
    name=${object##*variants/}
    {
        sed -n 's/^\.\(target sm_[0-9a]*\).*/\1/p' "${object%.o}.ptx"
        grep -oE '(tcgen05|mma\.sync|cp\.async\.bulk|cvt\.rn\.satfinite)[a-zA-Z0-9_.:]*' "${object%.o}.ptx"
        awk '/bytes stack frame/ { kernels++; bytes += $1 + $5 + $9 }
            END { if (kernels) print "stack and spills " bytes }' "${object%.o}.log"
    } | sort -u | sed "s|^|${name%.card.o} |"
done

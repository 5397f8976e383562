#!/bin/sh
# Prints hardware counters by Nsight Compute, as the CSV files of results/profiles:
#     counters.sh PROBLEM/STEP:SHAPE...        such as: counters.sh mxfp4-mm/auto:4x2880x512
# Each row is one launch of the first kernel that multiplies, alone and on cold caches.
set -eu
fp4lab=${FP4LAB:-build/fp4lab}
: "${1:?usage: counters.sh PROBLEM/STEP:SHAPE...}"
share=avg.pct_of_peak_sustained_elapsed
metrics="sm__pipe_tensor_cycles_active.$share,smsp__issue_active.$share,dram__throughput.$share"
metrics="$metrics,lts__t_bytes.sum,smsp__inst_executed.sum"
device=$("$fp4lab" list | sed -n 's/^  hopper: \([^,]*\),.*/\1/p')
conditions="Nsight Compute on $device, with outliers data; $("$fp4lab" --version)."

echo 'kernel,shape,tensor cores (%),issue slots (%),memory (%),through L2 (MB),warp instructions (millions),conditions'
for case; do
    kernel=${case%%:*} shape=${case#*:}
    ncu --clock-control none --csv --print-units base --metrics "$metrics" --kill yes \
        --kernel-name 'regex:multiply|gemm|decode' --launch-count 1 \
        "$fp4lab" check --variant "${kernel%/*}/hopper/${kernel#*/}" --shape "$shape" \
        --data outliers --in-process --no-guards |
        awk -F'","' -v kernel="$kernel" -v shape="$shape" -v conditions="$conditions" '
            NF > 3 { value = $NF; gsub(/[",]/, "", value); split($(NF - 2), name, "."); got[name[1]] = value }
            END { if (!("lts__t_bytes" in got)) { print "counters.sh: ncu gave nothing for " kernel >"/dev/stderr"; exit 1 }
                  gsub(/x/, "×", shape)
                  printf "%s,%s,%.0f,%.0f,%.0f,%.1f,%.2f,\"%s\"\n", kernel, shape,
                      got["sm__pipe_tensor_cycles_active"], got["smsp__issue_active"],
                      got["dram__throughput"], got["lts__t_bytes"] / 1e6,
                      got["smsp__inst_executed"] / 1e6, conditions }'
    conditions=
done

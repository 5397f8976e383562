#!/bin/sh
# Prints a table row for each kernel of some gfx950 code objects: gfx950.sh CLANG FILE...
# The loop is the longest stretch that ends in a backward branch and holds a matrix instruction, or
# else the whole kernel.
set -eu
tools=$(dirname "$(readlink -f "$(command -v "$1")")")
shift
echo '| file | kernel | VGPRs | SGPRs | spilled | loop | matrix instruction | of those | conversions | 16-byte loads | narrower loads | LDS accesses |'
echo '|---|---|--:|--:|--:|--:|---|--:|--:|--:|--:|--:|'
for file; do
    notes=$("$tools/llvm-readobj" --notes "$file")
    code=$("$tools/llvm-objdump" -d --symbolize-operands "$file")
    name=$(echo "${file%.hsaco}" | sed 's|.*variants/||; s|/cdna4/|/|')
    printf '%s\n' "$notes" "$code" | awk -v file="$name" '
    function count(pattern, first, last,    i, n) {
        for (i = first; i <= last; i++) n += code[i] ~ pattern
        return n + 0
    }
    function short_name(line, name) {
        if (line ~ /cbsz:4 blgp:4/ && sub(/^v_mfma_scale_f32_/, "mxfp4:", name)) sub(/_f8f6f4$/, "", name)
        else if (sub(/_bf16$/, "", name)) sub(/^v_mfma_f32_/, "bf16:", name)
        return name
    }
    function flush() {
        if (kernel == "") return
        if (!to) { from = 1; to = end }
        wide = count("^global_load_dwordx4", from, to)
        printf "| `%s` | `%s` | %d | %d | %d | %d | %s | %d | %d | %d | %d | %d |\n", file, kernel,
            vgprs[kernel], sgprs[kernel], spilled[kernel], to - from + 1, kinds ? kinds : "-",
            count("^v_mfma", from, to), count("^v_cvt_scalef32.*fp4", from, to), wide,
            count("^(global|flat|buffer)_load", from, to) - wide, count("^ds_", from, to)
    }
    $1 == ".name:" { noted = $2 }
    $1 == ".vgpr_count:" { vgprs[noted] = $2 }
    $1 == ".sgpr_count:" { sgprs[noted] = $2 }
    $1 ~ /spill_count:|private_segment_fixed_size:/ { spilled[noted] += $2 }
    $2 ~ /^<.*>:$/ {
        label = substr($2, 2, length($2) - 3)
        if (label in vgprs) { flush(); kernel = label; size = from = to = 0; kinds = ""; split("", labels) }
        else labels[label] = size + 1
    }
    /^\t[a-z]/ && kernel != "" {
        code[++size] = $1
        if ($1 ~ /^v_mfma/ && !index(kinds, kind = short_name($0, $1))) kinds = kinds (kinds ? "+" : "") kind
        if ($1 != "s_nop" && $1 != "s_code_end") end = size
        if ($1 ~ /branch/ && ($2 in labels) && size - labels[$2] > to - from &&
            count("^v_mfma", labels[$2], size)) { from = labels[$2]; to = size }
    }
    END { flush() }'
done

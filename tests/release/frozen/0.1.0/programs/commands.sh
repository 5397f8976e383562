# Command lines of the release. They read the files under $OLD, and write their like here.
set -eux
status() { wanted=$1 got=0 && shift && { "$@" || got=$?; } && [ "$got" = "$wanted" ]; }

fp4lab quantize "$OLD/x.npy" --recipe mx-even -o mx
fp4lab quantize "$OLD/x.npy" --recipe nv-modelopt --tensor-scale 0.002 -o nv
fp4lab quantize "$OLD/x.npy" --recipe nv-vllm -o vllm
fp4lab quantize "$OLD/x.npy" --recipe mx-even -o layers.safetensors:mx
fp4lab quantize "$OLD/x.npy" --recipe nv-modelopt --tensor-scale 0.002 -o layers.safetensors:nv
fp4lab quantize "$OLD/x.npy" --recipe nv-vllm -o layers.safetensors:vllm
for q in mx nv vllm; do
    fp4lab dequantize "$OLD/$q" --out-type bf16 -o $q-values.npy
    fp4lab compare "$OLD/$q" "$OLD/layers.safetensors:$q"
done
fp4lab inspect "$OLD/layers.safetensors"
fp4lab layout "$OLD/nv.scales.npy" --to blocked -o blocked.npy
fp4lab layout "$OLD/blocked.npy" --from blocked --shape 16x4 -o unblocked.npy
fp4lab gemm --a "$OLD/x.npy" --b "$OLD/mx" -o c.npy
fp4lab gemm --a "$OLD/nv" --b "$OLD/nv" --b2 "$OLD/vllm" --out-type f32 -o gated.npy
fp4lab gemm --a "$OLD/x.npy" --b "$OLD/mx" --recipe mx-floor --model hopper -o floor.npy
status 1 fp4lab compare "$OLD/c.npy" "$OLD/floor.npy"
status 1 fp4lab diagnose --a "$OLD/x.npy" --b "$OLD/mx" --got "$OLD/floor.npy" >cause.log
grep -x 'cause: scale-rule' cause.log
fp4lab diagnose --input "$OLD/x.npy" --recipe nv-vllm --got "$OLD/vllm"
status 2 fp4lab inspect missing.npy

fp4lab run --variant mxfp4-mm/cpu/auto --shape 3x16x64 --seed 5 -o case
fp4lab check --variant '*/cpu/0[12]*' --shape 3,16,64 --data all --csv check.csv
fp4lab check --variant '*/cpu/auto' --b "$OLD/layers.safetensors:nv" --m 1,3
fp4lab bench --variant '*/cpu/02_tiles' --shape 3x16x64,4x32x64 --seconds 0.001 --csv bench.csv
fp4lab tune --variant 'mxfp4-mm/cpu/02*' --shape 3x16x64 --seconds 0.01 -o tuning.csv
cp "$OLD/tuning-h100.csv" grown.log
fp4lab tune --variant 'mxfp4-mm/cpu/02*' --shape 3x16x64 --seconds 0.01 --tuning grown.log
[ "$(grep -c H100 grown.log)" = "$(grep -c H100 "$OLD/tuning-h100.csv")" ]
fp4lab check --variant mxfp4-mm/cpu/auto --shape 3x16x64 --tuning "$OLD/tuning.csv"
fp4lab diff "$OLD/check.csv" check.csv

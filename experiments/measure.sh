#!/bin/sh
# Checks and times one target on this machine, and writes FOLDER/<device>.csv:
#     measure.sh [--quick | --only SET] TARGET [FOLDER]        (FOLDER: results)
# It needs only the command: $FP4LAB, or build/fp4lab. Finished parts are kept beside the command,
# so after an interruption the same line goes on where it stopped.
# --quick is the small set that 'make report' measures. --only takes one of the sets of a card's
# full run, and writes <device>-SET.csv: contest, layers, tokens, experts, peers or checks.
# A full run on a card adds the peers in examples/ whose packages $PYTHON has.
# Exit status: 1 if a row failed, 2 after an error, 3 if the machine has no such device.
set -u
fp4lab=${FP4LAB:-build/fp4lab}
python=${PYTHON:-python3}
examples=$(dirname "$0")/../examples
depth=full only=
case ${1:-}:${2:-} in
--quick:*) depth=quick && shift ;;
--only:contest | --only:layers | --only:tokens | --only:experts | --only:peers | --only:checks)
    only=$2 && shift 2 ;;
--*) echo "measure.sh: the options are --quick and --only SET; see the top of this file" >&2 && exit 2 ;;
esac
target=${1:?usage: measure.sh [--quick | --only SET] TARGET [FOLDER]}
folder=${2:-results}
if ! "$fp4lab" list | grep "^  $target: " | grep -qv 'no device'; then
    echo "measure.sh: no $target device here, or none in this build; 'fp4lab list' says which" >&2
    exit 3
fi
# A model gives no times, and is too slow for more than the edges.
if "$fp4lab" list | grep -q "^  $target: .*(a model"; then
    depth=model
fi
build=$(cksum <"$fp4lab")
parts=$(dirname "$fp4lab")/measure/$target-$depth$only-${build%% *}
mkdir -p "$parts" "$folder" || exit 2

# A check has thousands of rows, so those that passed are only counted.
shorten() {
    if [ "$1" = check ]; then
        grep --line-buffered -vE '^[^ ]+ +[^ ]+ +[^ ]+ +(exact|model|bounded|skipped)|^variant |^$'
    else
        cat
    fi
}

# attempt PROGRAM WORD... leaves its rows in $parts/$count.new, and its exit status in $status.
attempt() {
    echo "== $*"
    rm -f "$parts/$count.status" "$parts/$count.new"
    { "$@" --csv "$parts/$count.new"; echo $? >"$parts/$count.status"; } | shorten "$2"
    status=$(cat "$parts/$count.status")
}

# Goes on to the next part, and tells whether an earlier run finished it.
count=10
is_done() {
    count=$((count + 1))
    [ -f "$parts/$count.csv" ]
}

keep() {
    mv "$parts/$count.new" "$parts/$count.csv" || exit 2
}

# part COMMAND [OPTION...]
part() {
    is_done && return
    attempt "$fp4lab" "$@"
    case $status in
    0) ;;
    1) touch "$parts/failed" ;;
    *) exit 2 ;;
    esac
    keep
}

# peer WORD... runs Python. A peer's FAIL is its verdict and no fault of this run. One that cannot
# run here says why.
peer() {
    is_done && return
    attempt "$python" "$@"
    case $status in
    0 | 1) [ ! -f "$parts/$count.new" ] || keep ;;
    2) echo "measure.sh: left out the rows of $*" >&2 ;;
    *) exit 2 ;;
    esac
}

# has MODULE
has() {
    "$python" -c "import $1" 2>/dev/null && return
    echo "measure.sh: $python cannot import $1, so the peers that need it are left out" >&2
    return 1
}

all="*/$target/*" auto="*/$target/auto"

wants() {
    [ "${only:-$1}" = "$1" ]
}

# has_steps FAMILY, such as moe
has_steps() {
    "$fp4lab" list --variant "*-$1/$target/*" >/dev/null 2>&1
}

measure_contest() {
    part bench --variant "$all" --suite contest --protocol stream,single
    part bench --variant "$all" --suite contest --data outliers --protocol stream,chained
    part bench --variant "$all" --suite llm --data outliers --protocol stream,chained
    part bench --variant "mxfp4-mm/$target/*" --shape 256x8192x8192 \
        --data outliers --protocol stream,chained
    if "$fp4lab" list --variant "$auto" | grep -q ' overlap='; then
        part bench --variant "$auto" --suite contest --data outliers --protocol stream,chained \
            --config overlap=0
    fi
}

measure_layers() {
    part bench --variant "$all" --suite layers --data outliers --protocol stream,chained
    part bench --variant "mxfp4-w4a16/$target/auto" --suite layers --data outliers \
        --protocol stream,chained --option invariant=1
}

measure_tokens() {
    part bench --variant "$auto,*/$target/peer_cublas" --suite tokens --data outliers \
        --protocol chained
    part bench --variant "mxfp4-w4a16/$target/auto,mxfp4-w4a16/$target/peer_cublas" --data outliers \
        --shape 4096x4096x4096,4096x8192x8192,4096x28672x8192 --protocol chained
}

measure_experts() {
    part bench --variant "$all" --suite moe-32,moe-256 --data outliers --protocol chained
    part bench --variant "$auto" --suite moe-32 --data outliers --protocol chained \
        --option routing=skewed
    part bench --variant "$auto" --suite moe-shares --data outliers --protocol chained
}

# submission FILE NAME PROBLEM DATA
submission() {
    data=$4
    set -- -m fp4lab.submission "$examples/submissions/$1" --name "$2" --problem "$3" --target "$target"
    peer "$@" --suite contest
    peer "$@" --suite contest,llm --only bench --protocol stream,chained --data "$data" --no-diagnose
}

# moe_peer NAME, on what measure_experts times
moe_peer() {
    peer "$examples/peers/time_peer.py" "$1" --suite moe-32,moe-256,moe-shares
    peer "$examples/peers/time_peer.py" "$1" --suite moe-32 --routing skewed
}

measure_peers() {
    { has fp4lab.submission && has triton; } || return 0
    submission triton_dot_scaled.py peer_triton mxfp4-mm outliers
    if has_steps moe; then
        moe_peer cublas
        has triton_kernels && moe_peer triton_kernels
    fi
    { [ "$target" != cdna4 ] && has humming; } || return 0
    submission peer_humming.py peer_humming mxfp4-mm outliers
    # These leaderboards' tuples have no place for the factors of outliers data.
    submission peer_humming.py peer_humming nvfp4-dual contest
    submission peer_humming.py peer_humming nvfp4-gemm contest
    if has_steps w4a16; then
        peer "$examples/peers/time_peer.py" humming --suite layers --invariant 0,1
        moe_peer humming
        moe_peer humming_grouped
    fi
}

measure_checks() {
    part check --variant "$all" --suite edges
    part check --variant "$all" --suite contest
    part check --variant "$all" --suite contest-tests --data contest
    [ "$target" != cpu ] || return 0
    part check --variant "$auto" --suite llm,contest-tests
    has_steps w4a16 && part check --variant "$all" --suite layers
    has_steps moe && part check --variant "$auto" --suite moe-models --data outliers
}

case $depth-$target in
model-*) ;;
quick-cpu)
    # The NVFP4 shapes take a CPU minutes, so each problem has only its smallest.
    part bench --variant 'mxfp4-mm/cpu/*' --suite contest
    part bench --variant 'nvfp4-dual/cpu/*' --shape 256x3072x4096
    part bench --variant 'nvfp4-gemm/cpu/*' --shape 128x7168x2048
    ;;
quick-*) part bench --variant "$all" --suite contest ;;
full-cpu)
    part bench --variant "$all" --suite contest --protocol stream,single
    part bench --variant "$all" --suite contest --data outliers
    part bench --variant '*-w4a16/cpu/*' --shape 1x3072x1536,256x3072x1536 --data outliers
    measure_checks
    ;;
*)
    wants contest && measure_contest
    wants layers && has_steps w4a16 && measure_layers
    wants tokens && has_steps w4a16 && measure_tokens
    wants experts && has_steps moe && measure_experts
    wants peers && measure_peers
    wants checks && measure_checks
    ;;
esac
[ $depth = full ] || part check --variant "$all" --suite edges

set -- "$parts"/*.csv
[ -f "$1" ] || { echo "measure.sh: there was nothing to measure" >&2 && exit 2; }
device=$(awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == "device") at = i }
    NR == 2 { name = tolower($at); gsub(/\((r|tm)\)/, "", name); gsub(/[^a-z0-9]+/, "-", name)
              gsub(/^-|-$/, "", name); print name }' "$1")
file=$folder/${device:-$target}${only:+-$only}.csv
awk 'FNR > 1 || NR == 1' "$@" >"$file.new" && mv "$file.new" "$file" || exit 2
echo "wrote $file"
[ ! -f "$parts/failed" ]
status=$?
rm -rf "$parts"
exit $status

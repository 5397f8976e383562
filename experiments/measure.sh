#!/bin/sh
# Checks and times one target on this machine, and writes FOLDER/<device>.csv:
#     measure.sh [--quick] TARGET [FOLDER]        (FOLDER: results)
# It needs only the command: $FP4LAB, or build/fp4lab. Finished parts are kept beside the command,
# so after an interruption the same line goes on where it stopped.
# --quick is the small set that 'make report' measures.
# A full run on a card adds the peers of examples/submissions whose packages $PYTHON has.
# Exit status: 1 if a row failed, 2 after an error, 3 if the machine has no such device.
set -u
fp4lab=${FP4LAB:-build/fp4lab}
python=${PYTHON:-python3}
depth=full
if [ "${1:-}" = --quick ]; then
    depth=quick
    shift
fi
target=${1:?usage: measure.sh [--quick] TARGET [FOLDER]}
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
parts=$(dirname "$fp4lab")/measure/$target-$depth-${build%% *}
mkdir -p "$parts" "$folder" || exit 2

# A check has thousands of rows, so those that passed are only counted.
shorten() {
    if [ "$1" = check ]; then
        grep --line-buffered -vE '^[^ ]+ +[^ ]+ +[^ ]+ +(exact|model|bounded|skipped)|^variant |^$'
    else
        cat
    fi
}

# attempt PROGRAM WORD... leaves its rows in $parts/unfinished, and its status in $parts/status.
attempt() {
    echo "== $*"
    rm -f "$parts/status" "$parts/unfinished"
    { "$@" --csv "$parts/unfinished"; echo $? >"$parts/status"; } | shorten "$2"
}

# part COMMAND [OPTION...]
count=10
part() {
    count=$((count + 1))
    [ ! -f "$parts/$count.csv" ] || return 0
    attempt "$fp4lab" "$@"
    case $(cat "$parts/status") in
    0) ;;
    1) touch "$parts/failed" ;;
    *) exit 2 ;;
    esac
    mv "$parts/unfinished" "$parts/$count.csv" || exit 2
}

# peer FILE NAME PROBLEM [OPTION...]
# A peer's FAIL is its verdict and no fault of this run. One that cannot run here says why.
peer() {
    count=$((count + 1))
    file=$(dirname "$0")/../examples/submissions/$1 name=$2 problem=$3
    shift 3
    [ ! -f "$parts/$count.csv" ] || return 0
    attempt "$python" -m fp4lab.submission "$file" --name "$name" --problem "$problem" \
        --target "$target" "$@"
    case $(cat "$parts/status") in
    0 | 1) [ ! -f "$parts/unfinished" ] || mv "$parts/unfinished" "$parts/$count.csv" || exit 2 ;;
    2) echo "measure.sh: left out these rows of $name" >&2 ;;
    *) exit 2 ;;
    esac
}

# peer_parts FILE NAME PROBLEM
peer_parts() {
    peer "$@" --suite contest
    peer "$@" --suite llm --only bench --protocol stream --no-diagnose
    if [ "$3" = mxfp4-mm ]; then
        peer "$@" --suite contest,llm --only bench --protocol stream --data outliers --no-diagnose
    fi
}

# has MODULE
has() {
    "$python" -c "import $1" 2>/dev/null && return
    echo "measure.sh: $python cannot import $1, so the peers that need it are left out" >&2
    return 1
}

all="*/$target/*"
case $depth-$target in
model-*) ;;
quick-cpu)
    # The NVFP4 shapes take a CPU minutes, so each problem has only its smallest.
    part bench --variant 'mxfp4-mm/cpu/*' --suite contest
    part bench --variant 'nvfp4-dual/cpu/*' --shape 256x3072x4096
    part bench --variant 'nvfp4-gemm/cpu/*' --shape 128x7168x2048
    ;;
quick-*) part bench --variant "$all" --suite contest ;;
*)
    part bench --variant "$all" --suite contest --protocol stream,single
    part bench --variant "$all" --suite contest --data outliers
    ;;
esac
part check --variant "$all" --suite edges
if [ $depth = full ]; then
    part check --variant "$all" --suite contest
    part check --variant "$all" --suite contest-tests --data contest
fi
# The large shapes and overlapped launches are for accelerators.
if [ $depth = full ] && [ "$target" != cpu ]; then
    part bench --variant "$all" --suite llm --data contest,outliers
    if "$fp4lab" list --variant "*/$target/auto" | grep -q ' overlap='; then
        part bench --variant "*/$target/auto" --suite contest --config overlap=0
    fi
    part check --variant "*/$target/auto" --suite llm,contest-tests
fi
if [ $depth-"$target" = full-hopper ]; then
    part bench --variant 'mxfp4-mm/hopper/03_*' --suite contest \
        --config weight_tiles=0,1 --config scale_tiles=0,1
fi
if [ $depth = full ] && [ "$target" != cpu ] && has fp4lab.submission && has triton; then
    peer_parts triton_dot_scaled.py peer_triton mxfp4-mm
    if [ "$target" != cdna4 ] && has humming; then
        for served in mxfp4-mm nvfp4-dual nvfp4-gemm; do
            peer_parts peer_humming.py peer_humming $served
        done
    fi
fi

device=$(awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == "device") at = i }
    NR == 2 { name = tolower($at); gsub(/\((r|tm)\)/, "", name); gsub(/[^a-z0-9]+/, "-", name)
              gsub(/^-|-$/, "", name); print name }' "$parts/11.csv")
file=$folder/${device:-$target}.csv
awk 'FNR > 1 || NR == 1' "$parts"/*.csv >"$file.new" && mv "$file.new" "$file" || exit 2
echo "wrote $file"
[ ! -f "$parts/failed" ]
status=$?
rm -rf "$parts"
exit $status

#!/bin/sh
# Checks, tunes and times this machine's card, and writes FOLDER/fp4lab-<device>.tar.gz:
#     contribute.sh [FOLDER]        (FOLDER: .)
# It needs only the command: $FP4LAB, or build/fp4lab. $TIME_LIMIT is in seconds (default 720), and
# $TARGET names another target than the first card's. Ctrl-C keeps what is done.
# Exit status: 1 if a row failed or a part broke, 2 after an error, 3 if there is no card.
set -u
export LC_ALL=C
fail() {
    echo "contribute.sh: $2" >&2
    exit "$1"
}

limit=${TIME_LIMIT:-720}
case $limit in *[!0-9]* | 0* | ???????*) fail 2 "TIME_LIMIT is '$limit', not 1 to 999999 seconds" ;; esac
command=$(command -v "${FP4LAB:-build/fp4lab}") || fail 2 "there is no ${FP4LAB:-build/fp4lab}"
mkdir -p "${1:-.}" && folder=$(realpath "${1:-.}") && work=$(mktemp -d) || exit 2
trap 'rm -rf "$work"' EXIT

# Every path is relative to a folder of its own, so that none of the user's gets into a message.
ln -s "$(realpath "$command")" "$work/fp4lab" && cd "$work" && mkdir -p rows out/sums || exit 2
unset FP4LAB_TUNING
./fp4lab list | sed -n '/^$/q; s/^  //p' >targets
if [ -n "${TARGET:-}" ]; then grep "^$TARGET: " targets; else grep -v '^cpu: ' targets; fi |
    grep -v -m 1 ': no device\|(a model' >out/device.txt ||
    fail 3 "no card that this build serves: $(paste -sd ';' targets)"
target=$(cut -d: -f1 out/device.txt)
./fp4lab --version >>out/device.txt
cat out/device.txt

problems=$(./fp4lab list --variant "*/$target/auto" | sed -n 's|^  \([^ /]*\)/.*|\1|p')
parts=$((3 * $(echo "$problems" | wc -l))) part=0 status=0
deadline=$(($(date +%s) + limit))
trap 'deadline=0' INT TERM

# within SECONDS WORD... runs the command, and logs all but the rows that passed.
within() {
    seconds=$1
    shift
    timeout --foreground -k 10 "$seconds" ./fp4lab "$@" --timeout 10 >printed
    outcome=$?
    { echo "== fp4lab $* (status $outcome)" &&
        grep -vE '^[^ ]+ +[^ ]+ +[^ ]+ +(exact|model|bounded|skipped)|^variant |^$' printed; } >>out/log.txt
    return $outcome
}

# record PROBLEM STEP [OPTION...], of a step that takes K ascending in one accumulator. One that is
# for another card of the family saves nothing.
record() {
    format=${1%-*} variant=$1/$target/$2
    shift 2
    [ $deadline != 0 ] && ./fp4lab sums --format "$format" -o "$format" &&
        within 30 run --variant "$variant" --a "$format/a" --b "$format/b" --out-type bf16 -o case "$@" 2>>out/log.txt
    [ ! -f case/c.npy ] || { mv case "out/sums/$format" &&
        echo "   $variant follows the $(./fp4lab sums --got "out/sums/$format" | tail -1)"; }
    rm -rf case
}

# sweep COMMAND PROBLEM [OPTION...] may take twice an equal share of the time that is left, and at
# least what opening a card and a few rows need.
sweep() {
    part=$((part + 1)) name="$1 $2" mode=$1 variants="$2/$target/*"
    shift 2
    left=$((deadline - $(date +%s)))
    share=$((2 * left / (parts - part + 2)))
    [ $left -gt 0 ] || { echo "== $part of $parts: $name is left out" | tee -a out/log.txt && return; }
    echo "== $part of $parts: $name"
    within $((share > 6 ? share : 6)) "$mode" --variant "$variants" "$@"
    case $? in
    0) ;;
    124 | 130 | 143) echo "   $name ran out of time; its rows so far are kept" | tee -a out/log.txt ;;
    *) status=1 && echo "   $name had a failure, which the archive records; going on" ;;
    esac
}

echo "== the tensor cores' sums"
case $target in
hopper)
    record mxfp4-mm 02_two_stage --config warps=1
    record nvfp4-gemm 05_direct --config warps=1
    ;;
blackwell)
    for step in 01_two_stage 03_sm120; do record mxfp4-mm $step; done
    for step in 01_pipelined 02_sm120; do record nvfp4-gemm $step; done
    ;;
cdna4) record mxfp4-mm 01_two_stage ;;
*) record mxfp4-mm auto ;;
esac
[ -d out/sums/mxfp4 ] || { status=1 && echo "   none were recorded; the archive's log says why"; }

for problem in $problems; do
    sweep check "$problem" --suite edges --csv "rows/check-$problem.csv"
done
# Plans that tie under one protocol can differ by a third under the other.
budget=$(awk "BEGIN { print $limit / 240 }")
for problem in $problems; do
    case $problem in
    *-w4a16) set -- --suite layers --data outliers --protocol stream,chained ;;
    *-moe) set -- --suite moe-256 --data outliers --protocol chained ;;
    *) set -- --suite contest --data outliers --protocol stream,chained ;;
    esac
    sweep tune "$problem" "$@" --seconds "$budget" -o out/tuning.csv
    [ ! -f out/tuning.csv ] || set -- "$@" --tuning out/tuning.csv
    sweep bench "$problem" "$@" --csv "rows/bench-$problem.csv"
done

find rows -name '*.csv' | sort | xargs -r awk 'FNR > 1 || !header++' >out/results.csv
# A library's own messages may still name the home folder.
home=$(printf '%s\n' "${HOME:-/}" | sed 's/[][\.*^$|]/\\&/g')
[ "$home" = / ] || sed -i "s|$home/|~/|g" out/*.txt out/*.csv

name=$(sed -n '1 { s/^[^:]*: //; s/,.*//; s/(R)\|(TM)//g; s/[^A-Za-z0-9]\+/-/g; s/^-\|-$//g; s/.*/\L&/p; }' out/device.txt)
archive=$folder/fp4lab-$name.tar.gz
tar -czf "$archive.new" -C out --owner=0 --group=0 --numeric-owner --mtime=@0 --sort=name \
    --transform "s|^\.|$name|" . && mv "$archive.new" "$archive" || exit 2
failed=$(grep -c ,FAIL, out/results.csv) && status=1
echo "wrote $archive: $(sed 1d out/results.csv | wc -l) rows, $failed of them FAIL"
exit $status

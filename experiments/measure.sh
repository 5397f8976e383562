#!/bin/sh
# Checks and times one target on this machine, and writes FOLDER/<device>.csv:
#     measure.sh [--quick] TARGET [FOLDER]        (FOLDER: results)
# It needs only the command: $FP4LAB, or build/fp4lab. Finished parts are kept beside the command,
# so after an interruption the same line goes on where it stopped.
# --quick is the small set that 'make report' measures.
set -u
fp4lab=${FP4LAB:-build/fp4lab}
depth=full
if [ "${1:-}" = --quick ]; then
    depth=quick
    shift
fi
target=${1:?usage: measure.sh [--quick] TARGET [FOLDER]}
folder=${2:-results}
build=$(cksum <"$fp4lab") || exit 2
parts=$(dirname "$fp4lab")/measure/$target-$depth-${build%% *}
mkdir -p "$parts" "$folder" || exit 2

# part COMMAND VARIANTS SUITE [OPTION...]
count=10
part() {
    count=$((count + 1))
    [ ! -f "$parts/$count.csv" ] || return 0
    command=$1 variants=$2 suite=$3
    shift 3
    echo "== $command --variant '*/$target/$variants' --suite $suite $*"
    "$fp4lab" "$command" --variant "*/$target/$variants" --suite "$suite" "$@" \
        --csv "$parts/unfinished"
    case $? in
    0) ;;
    1) touch "$parts/failed" ;;
    *) exit 2 ;;
    esac
    mv "$parts/unfinished" "$parts/$count.csv" || exit 2
}

if [ $depth = quick ]; then
    part bench '*' contest
    part check '*' edges
else
    part bench '*' contest --protocol stream
    part bench '*' contest --protocol single
    part bench '*' contest --protocol stream --data outliers
    # The large shapes and overlapped launches are for accelerators.
    if [ "$target" != cpu ]; then
        part bench '*' llm --protocol stream
        part bench '*' llm --protocol stream --data outliers
        part bench auto contest --protocol stream --config overlap=0
    fi
    part check '*' edges
    part check '*' contest
    part check '*' contest-tests --data contest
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

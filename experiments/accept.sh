#!/bin/sh
# Takes an archive of contribute.sh into FOLDER, and compares its sums with the models:
#     accept.sh ARCHIVE [FOLDER]        (FOLDER: results)
# It needs only the command: $FP4LAB, or build/fp4lab. It replaces no file.
# Exit status: 1 if no model predicts the sums, and 2 if nothing was taken.
set -u
export LC_ALL=C
fail() {
    echo "accept.sh: $1" >&2
    exit 2
}

fp4lab=${FP4LAB:-build/fp4lab} archive=${1:-} folder=${2:-results}
[ -f "$archive" ] || fail "'$archive' is no file; name one that 'make contribute' wrote"
work=$(mktemp -d) || exit 2
trap 'rm -rf "$work"' EXIT

# It comes from a stranger, so tar writes nothing itself, and only these names are read, up to 16 MiB
# of each. A browser may have taken off the gzip.
tar --force-local -tf "$archive" >"$work/names" 2>/dev/null || fail "$archive is no whole tar archive"
device=$(sed -n 's|^\([a-z0-9][a-z0-9-]*\)/results\.csv$|\1|p' "$work/names" | head -1)
[ -n "$device" ] || fail "$archive has no results.csv, so 'make contribute' did not write it"
grep -xE "$device/((results|tuning)\.csv|sums/(mx|nv)fp4/[abc](\.data|\.scales)?\.npy)" "$work/names" |
    sort -u | while read -r name; do
    mkdir -p "$work/in/${name%/*}"
    tar --force-local -xOf "$archive" "$name" | head -c 16777217 >"$work/in/$name"
done
in=$work/in/$device
[ -z "$(find "$in" -size +16777216c)" ] || fail "$archive holds a file of over 16 MiB"

for place in "$device.csv" "tuning/$device.csv" "sums/$device"; do
    [ ! -e "$folder/$place" ] || fail "$folder/$place is there already; remove it to replace it"
done
"$fp4lab" diff "$in/results.csv" "$in/results.csv" >/dev/null || fail "its results.csv is not taken"
[ ! -f "$in/tuning.csv" ] ||
    "$fp4lab" check --variant mxfp4-mm/cpu/auto --shape 1x16x64 --tuning "$in/tuning.csv" >/dev/null ||
    fail "its tuning.csv is not taken"

status=0
for format in mxfp4 nvfp4; do
    [ -d "$in/sums/$format" ] || continue
    echo "== the sums of $format"
    "$fp4lab" sums --got "$in/sums/$format"
    case $? in 0) ;; 1) status=1 ;; *) fail "its sums are not taken" ;; esac
done

# take FILE PLACE
take() {
    [ -e "$in/$1" ] || return 0
    mkdir -p "$(dirname "$folder/$2")" && cp -r "$in/$1" "$folder/$2.new" &&
        mv "$folder/$2.new" "$folder/$2" || exit 2
    echo "wrote $folder/$2"
}
take results.csv "$device.csv"
take tuning.csv "tuning/$device.csv"
take sums "sums/$device"
echo "$(grep -c ,FAIL, "$in/results.csv") of its rows failed"
exit $status

#!/bin/sh
# Makes a Python environment, unless FOLDER already is one with these requirements and this Python:
#     venv.sh FOLDER REQUIREMENTS
# FOLDER/ready exists only once it is whole. A second caller waits for the first.
set -eu
folder=$1 requirements=$2
mkdir -p "$(dirname "$folder")"
exec 9>"$folder.lock"
flock 9

wanted=$(python3 -c 'import sys; print(sys.base_prefix, sys.version)' && cat "$requirements")
[ "$(cat "$folder/ready" 2>/dev/null)" != "$wanted" ] || exit 0

echo "PIP $requirements, into $folder"
rm -f "$folder/ready"
python3 -m venv --clear "$folder"
"$folder/bin/pip" -q --disable-pip-version-check install --no-compile -r "$requirements"
printf '%s\n' "$wanted" >"$folder/ready"

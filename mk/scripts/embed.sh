#!/bin/sh
# Prints each text file as a C string between two pieces of C: embed.sh BEFORE AFTER FILE...
# NAME in BEFORE stands for the file's name, without its folder and ending.
set -eu
before=$1 after=$2
shift 2
for file; do
    [ -f "$file" ] || continue # a pattern that matched nothing
    name=${file##*/}
    case $before in
    *NAME*) printf '%s ""\n' "${before%%NAME*}${name%.*}${before#*NAME}" ;;
    *) printf '%s ""\n' "$before" ;;
    esac
    tr -d '\r' <"$file" | od -An -v -tx1 | sed 's/ /\\x/g; s/.*/    "&"/'
    printf '%s\n' "$after"
done

#!/bin/sh
# Prints the project's headers that a source file includes, directly or not: includes.sh FILE
awk '
function visit(file,    line, parts) {
    while ((getline line < file) > 0)
        if (line ~ /^#include "/ && split(line, parts, "\"") && !seen[parts[2]]++)
            queue[++count] = parts[2]
    return close(file) == 0
}
BEGIN {
    visit(ARGV[1])
    for (i = 1; i <= count; i++)
        if (visit(queue[i]))
            print queue[i]
}' "$1"

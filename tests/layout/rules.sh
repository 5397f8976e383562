#!/bin/sh
# Prints each breach of the layout's rules in the source under the current folder.
layers='support reference kernels variants experiments' # each may include those before it
# shellcheck disable=SC2016,SC2086 # the dollars are awk's, and the layers are a list
find $layers -type f \( -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh' -o -name '*.h[ip]p' \) \
    -exec awk -v layers="$layers" '
function folder(path) { sub(/\/[^\/]*$/, "", path); return path }
function layer(path) { sub(/\/.*/, "", path); return index(layers, path) }
function define(text) {
    if (!match(text, /fp4_[a-z0-9_]+/))
        return
    text = substr(text, RSTART, RLENGTH)
    if (text in defined && defined[text] != FILENAME)
        print text " is defined in " defined[text] " and in " FILENAME
    defined[text] = FILENAME
}
/^#include "[^"]*\// {
    split($0, quoted, "\"")
    from = folder(FILENAME); to = folder(quoted[2])
    if (layer(to) == 0 || layer(to) > layer(from))
        print FILENAME " includes " quoted[2] ", against the direction of the layers"
    else if (from != to && !((from, to) in includer) && (to, from) in includer)
        print from " and " to " include each other: " FILENAME ", " includer[to, from]
    includer[from, to] = FILENAME
}
# A type with a body, by its tag or by the name after it, and any other typedef of one name.
match($0, /(struct|enum|union|class) fp4_[a-z0-9_]+ \{/) || match($0, /^\} fp4_[a-z0-9_]+;/) ||
/^typedef / && !/^typedef struct [a-z0-9_]+ [a-z0-9_]+;/ &&
(match($0, /\(\*fp4_[a-z0-9_]+\)/) || match($0, /fp4_[a-z0-9_]+;/)) {
    define(substr($0, RSTART, RLENGTH))
}' {} +

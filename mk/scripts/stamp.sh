#!/bin/sh
# Prints the commit that the sources come from. Results, pictures and docs are not sources, so
# that writing them does not mark the next run as dirty.
if [ "$(git rev-parse --show-toplevel 2>/dev/null)" = "$(pwd -P)" ] &&
    commit=$(git rev-parse --short=12 HEAD 2>/dev/null); then
    changes=$(git --no-optional-locks status --porcelain -- \
        Makefile mk support reference kernels variants experiments)
    echo "$commit${changes:+-dirty}"
elif [ -f COMMIT ]; then
    cat COMMIT
else
    echo unknown
fi

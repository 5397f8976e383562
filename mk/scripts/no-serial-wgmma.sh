#!/bin/sh
# Runs a CUDA compiler, and fails if ptxas serialized a wgmma: no-serial-wgmma.sh COMMAND...
# Such a kernel is right, but waits for each wgmma before the next, and ptxas only remarks on it.
remarks=$("$@" 2>&1)
status=$?
[ -z "$remarks" ] || printf '%s\n' "$remarks" >&2
case $remarks in *'wgmma.mma_async instructions are serialized'*)
    echo 'error: ptxas serialized a wgmma, for the reason above (WERROR= allows it)' >&2
    exit 1
    ;;
esac
exit "$status"

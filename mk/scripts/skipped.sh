#!/bin/sh
# Names the tests that skipped themselves, which Criterion's own summary leaves out, from its TAP
# report: skipped.sh REPORT. Tests that a filter left out are not counted.
awk '/^ok .*# SKIP/ { if (!/SKIP test was skipped/) { sub(/^ok - /, ""); print "[SKIP] " $0; skipped++ }; next }
    /^ok / { passed++ }
    /^not ok / { failed++ }
    END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped }' "$1"

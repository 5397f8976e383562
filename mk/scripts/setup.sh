#!/bin/sh
# Installs the packages of packages.txt that some goals need and this machine lacks:
#     setup.sh [GOAL...]        (default: test report)
# Where it cannot, it lists them and lets the goals go as far as they can; in CI that is an error.
set -u
CC=${CC:-cc}

# shellcheck disable=SC2317 # packages.txt calls it
header() { echo "#include <$1>" | $CC -E -x c -; }

goals=" build $(echo "${*:-test report}" | sed 's/sanitize/test/; s/test-[a-z]*/test/g; s/fuzz-short/fuzz/
    s/check-long/test lint check-install/; s/venvs/check-install/; s/docs/report/; s/format/lint/') "

missing() {
    while read -r goal package probe; do
        case $goals in *" $goal "*) eval "$probe" >/dev/null 2>&1 </dev/null || echo "$package" ;; esac
    done <"$(dirname "$0")/../packages.txt" | sort -u | xargs
}

give_up() {
    echo "setup: $1: $(missing)" >&2
    [ -z "${CI:-}" ]
    exit
}

packages=$(missing)
if [ -z "$packages" ]; then
    echo "setup: nothing is missing"
    exit 0
fi

command -v apt-get >/dev/null || give_up "there is no apt here; install your system's counterparts of"
as_root='env'
if [ "$(id -u)" != 0 ]; then
    # sudo can ask for a password only at a terminal.
    if command -v sudo >/dev/null && { [ -t 0 ] || sudo -n true 2>/dev/null; }; then
        as_root='sudo env'
    else
        give_up "not root, and no sudo; ask for 'apt-get install' of"
    fi
fi

apt_get() {
    $as_root DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120 "$@" >/dev/null
}

echo "setup: installing with apt-get: $packages"
apt_get update || echo "setup: apt-get update failed; going on with the lists at hand" >&2
# shellcheck disable=SC2086 # it is a list
apt_get install -y --no-install-recommends $packages 2>/dev/null
# What is left goes one at a time, so that a package that this release lacks holds back no other.
for package in $(missing); do
    apt_get install -y --no-install-recommends "$package"
done
[ -z "$(missing)" ] || give_up "apt-get could not install"

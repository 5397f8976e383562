#!/bin/sh
# Builds a source archive, installs it, and uses the command and both libraries from another
# folder: install.sh ARCHIVE [BUILD]
# Given a BUILD of the same sources, it starts from those objects. make then compiles only what
# depends on a file that the archive lacks, and so fails.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
commit=$(sh mk/scripts/stamp.sh)
prefix="$scratch/a prefix"

tar -xzf "$1" -C "$scratch"
if [ $# -gt 1 ]; then
    set -- "$2" "$scratch"/fp4lab-*/
    mkdir "$2/build"
    for part in flags support reference kernels variants experiments; do
        cp -a "$1/$part" "$2/build"
    done
fi
cd "$scratch"
run_make() { env -u MAKEFLAGS -u MAKELEVEL make "$@" BUILD=build PREFIX="$prefix"; }
run_make -C fp4lab-*/ install >make.log
mv fp4lab-*/ elsewhere

"$prefix/bin/fp4lab" --version | grep -q "$commit"
"$prefix/bin/fp4lab" bench --variant 'mxfp4-mm/cpu/0*' --shape 3x48x192 --csv run.csv >/dev/null
"$prefix/bin/fp4lab" report run.csv -o report >/dev/null
grep -q exact report/report.md

cat >user.c <<'END'
#include <fp4lab.h>
int main(void) { return fp4_e2m1_value(7) == 6 && fp4_runtime_find("cpu") ? 0 : 1; }
END
flags() { PKG_CONFIG_PATH="$prefix/lib/pkgconfig" pkg-config --cflags --libs "$@" fp4lab; }
eval "$CC -Wall -Werror user.c $(flags) -o shared"
LD_LIBRARY_PATH="$prefix/lib" ./shared
eval "$CC -Wall -Werror user.c $(flags --static | sed 's/-lfp4lab/-l:libfp4lab.a/') -o static"
./static

run_make -C elsewhere uninstall >>make.log
[ -z "$(find "$prefix" ! -type d)" ]
echo "The archive builds, installs and runs."

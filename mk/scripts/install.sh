#!/bin/sh
# Copies a build into place: install.sh BUILD DESTINATION PREFIX VERSION STATIC_LIBRARIES
set -eu
build=$1 to=$2 prefix=$3 version=$4 libraries=$5
soname=libfp4lab.so.${version%.*}
umask 022

install -D "$build/fp4lab" "$to/bin/fp4lab"
install -D "$build/lib/$soname" "$to/lib/$soname"
ln -sf "$soname" "$to/lib/libfp4lab.so"
install -m 644 "$build/lib/libfp4lab.a" "$to/lib"

# The headers move into a folder of their own, so their includes follow.
put_header() {
    mkdir -p "$(dirname "$to/include/$2")"
    sed 's|^#include "|&fp4lab/|' "$1" >"$to/include/$2"
}
put_header fp4lab.h fp4lab.h
for header in $(sh mk/scripts/includes.sh fp4lab.h); do
    put_header "$header" "fp4lab/$header"
done

# The command has these built in. The copies are there to read and to start from.
install -D -m 644 -t "$to/share/fp4lab/suites" experiments/suites/*.txt
install -D -m 644 -t "$to/share/fp4lab/plots" plots/*.gp
for file in results/*.csv; do
    [ ! -f "$file" ] || install -D -m 644 -t "$to/share/fp4lab/results" "$file"
done

mkdir -p "$to/lib/pkgconfig"
cat >"$to/lib/pkgconfig/fp4lab.pc" <<END
prefix=$(printf '%s\n' "$prefix" | sed 's/ /\\ /g')
libdir=\${prefix}/lib
includedir=\${prefix}/include

Name: fp4lab
Description: A bit-exact reference for MXFP4 and NVFP4, and kernels checked against it
Version: $version
Cflags: -I\${includedir}
Libs: -L\${libdir} -lfp4lab
Libs.private: $libraries
END

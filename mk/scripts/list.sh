#!/bin/sh
# Prints a C array of pointers that ends with NULL: list.sh TYPE ARRAY SYMBOL...
type=$1 array=$2
shift 2
for symbol; do echo "extern const $type $symbol;"; done
echo "const $type *const ${array}[] = {"
for symbol; do echo "    &$symbol,"; done
echo "    0};"

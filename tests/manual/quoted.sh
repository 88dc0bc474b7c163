#!/usr/bin/env bash
# Each block of C++ in the manual must stand in a file that the tests compile, but for white space.
set -euo pipefail
cd "$(dirname "$0")/../.."

compiled=$(find examples tests -name '*.cpp' -exec cat {} + | tr -d ' \n')
status=0
while read -r place block; do
  grep -qF -- "$block" <<<"$compiled" || { echo "$place: this code is not compiled anywhere" && status=1; }
done < <(awk '/^```/ { if (place) print place, block; place = /cpp/ ? FILENAME ":" FNR : ""; block = ""; next }
              place { gsub(/ /, ""); block = block $0 }' README.md docs/*.md docs/mrs/*.md)
exit $status

#!/usr/bin/env bash
# Installs the build elsewhere, and builds and runs examples/consumer against that copy.
#
#   tests/package.sh BUILD_FOLDER
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cmake --install "$1" --prefix "$work/prefix" >/dev/null
cmake -S "$root/examples/consumer" -B "$work/build" -DCMAKE_PREFIX_PATH="$work/prefix" --log-level=WARNING
cmake --build "$work/build"
cd "$work"
build/consumer | awk '{ print; exit !($3 > 0.85 && $3 < 1.15 && $5 > 0) }'
for tool in prefix/bin/*; do "$tool" --version; done

# The README shows this same program.
diff <(awk '/^```/ { inside = /cpp/; next } inside' "$root/README.md") "$root/examples/consumer/main.cpp"

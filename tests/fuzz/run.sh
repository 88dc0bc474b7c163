#!/bin/bash
# tests/fuzz/run.sh [SECONDS [TARGET...]] fuzzes each parser under ASan and UBSan, by default all for 600 s each.
# It stops at the first finding, which it leaves in build/fuzz/. Real files in MCDROP_DATA add to the seeds.
set -euo pipefail
cd "$(dirname "$0")/../.."
seconds=${1:-600}
targets=("${@:2}")
((${#targets[@]})) || mapfile -t targets < <(basename -s .cpp tests/fuzz/*.cpp)

cmake -S tests/fuzz -B build/fuzz -DCMAKE_CXX_COMPILER="${CXX:-clang++-16}" >/dev/null
for target in "${targets[@]}"; do
  cmake --build build/fuzz --target "$target" >/dev/null
  python3 tests/fuzz/seeds.py "$target" "build/fuzz/corpus/$target"
  time "build/fuzz/$target" "build/fuzz/corpus/$target" -artifact_prefix="build/fuzz/$target-" -print_final_stats=1 \
    -max_total_time="$seconds" -max_len=16384 -malloc_limit_mb=64 -timeout=10
done

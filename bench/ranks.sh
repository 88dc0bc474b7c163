#!/usr/bin/env bash
# Times mcdrop-mri as one and as two one-thread MPI processes, at the same total batch. Each time is the better of two.
#
#   bench/ranks.sh SCAN
set -euo pipefail

tool=$(cd "$(dirname "$0")/.." && pwd)/build/bin/mcdrop-mri
scan=$1 work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
TIMEFORMAT=%R

# compare TITLE ARGUMENTS_FOR_ONE ARGUMENTS_FOR_TWO
compare() {
  for _ in 1 2; do
    { time "$tool" $2 --threads 1 --force --quiet 2>/dev/null; } 2>&1
    { time mpirun -n 2 "$tool" $3 --threads 1 --force --quiet 2>/dev/null; } 2>&1
  done | paste - - | awk -v title="$1" '
    NR == 1 || $1 < one { one = $1 }
    NR == 1 || $2 < two { two = $2 }
    END { printf "%s: %.1f s for one process, %.1f s for two: %.2f times as fast\n", title, one, two, one / two }'
}

train="train $scan --epochs 4 --out $work/model.safetensors"
compare Training "$train --batch 2" "$train --batch 1"
map="map $scan --slices 0:16 --model $work/model.safetensors --out $work"
compare Mapping "$map" "$map"

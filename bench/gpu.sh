#!/usr/bin/env bash
# Checks the GPU back end on a GPU, and times it beside PyTorch. It needs g++, CUDA 13, cuDNN 9 and a python3 with
# PyTorch, and no network.
#
#   bench/gpu.sh [rehearse] [STEP [FOLDER]]
#
#   ours      The back-end suite, a brief training, and mcdrop's times.
#   pytorch   PyTorch's times. Run it again for the rows that it had no time for.
#   inspect   A profile by kernel, and the suite under compute-sanitizer.
#   table     The times in FOLDER, side by side.
#   all       Those four in turn. This is the default.
#   build     Compiles into build-gpu/. A step that needs it does so first, if the sources have changed.
#   pack      Copies the header-only libraries to build-gpu/include, for a machine that lacks them.
#
# Each step ends within 8 minutes of the build. It goes on after a row that fails, and then has the status 1. Results go
# to FOLDER, by default build-gpu/results. "rehearse" needs no GPU: it is small, emulated, and its times mean nothing.
set -euo pipefail
self=$(realpath "$0") rehearse=''
[[ ${1:-} != rehearse ]] || { rehearse=rehearse && shift; }
out=$(dirname "$self")/../build-gpu step=${1:-all}
folder=$(realpath -m "${2:-$out/${rehearse:-results}}") out=$(realpath -m "$out")
cd "$(dirname "$self")/.."

side=320 slices=40 batch=8 passes=128
[[ ! $rehearse ]] || side=32 slices=3 batch=2 passes=2
columns=work,examples,side,precision,setting,milliseconds,first_seconds

# What the toolkit lacks, which is usually cuDNN, comes from PyTorch's wheels.
packages=$(python3 -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
flags=(-std=c++20 -pthread "${OPTIMISE:--O2}" -DMCDROP_CUDA_COMPILED -DMCDROP_TEST_CUDA -Iinclude -Itests)
flags+=(-isystem build-gpu/include -isystem /usr/include/eigen3)
libraries=${LD_LIBRARY_PATH:-}
for root in "${CUDA_HOME:-/usr/local/cuda}" "$packages"/nvidia/{cu13,cudnn}; do
  flags+=(-isystem "$root/include")
  libraries+="${libraries:+:}$root/lib64:$root/lib"
done
on_gpu=(env LD_LIBRARY_PATH="$libraries" MCDROP_REQUIRE_GPU=1 ${rehearse:+LD_PRELOAD="$out/emulator.so"})

compile() { # A target, and then the compiler's arguments.
  "${CXX:-g++}" "${flags[@]}" "${@:2}" -o "$out/$1" ||
    { echo "Without Eigen, nlohmann/json or doctest, bring along what 'bench/gpu.sh pack' makes." >&2 && false; }
}

build() {
  local stamp cores jobs=() objects=()
  stamp=$(find include/mcdrop tests/{backend,cuda,support} bench/gpu.cpp -type f | sort | xargs cat | cksum)
  stamp+=" ${CXX:-g++} ${flags[*]}"
  [[ ! -f $out/stamp || $(<"$out/stamp") != "$stamp" ]] || return 0
  echo "== Building in $out"
  rm -f "$out/stamp"
  cores=$(env -u OMP_NUM_THREADS nproc)
  printf '#define MCDROP_DEFINITION\n#include "mcdrop/backend/cuda/operations_impl.hpp"\n' | compile cuda.o -x c++ -c - &
  jobs+=($!)
  for source in tests/{backend,cuda}/*.cpp bench/gpu.cpp; do
    ((${#jobs[@]} < cores)) || wait "${jobs[-cores]}"
    compile "${source//\//-}.o" -c "$source" &
    jobs+=($!)
    [[ $source != tests/* ]] || objects+=("$out/${source//\//-}.o")
  done
  compile emulator.so -O2 -shared -fPIC -Wl,--version-script=tests/cuda/emulator/versions.map tests/cuda/emulator/*.cpp
  for job in "${jobs[@]}"; do wait "$job"; done
  compile test-cuda "${objects[@]}" "$out/cuda.o" -ldl
  compile mcdrop-bench-gpu "$out"/{bench-gpu.cpp,cuda}.o -ldl
  echo "$stamp" >"$out/stamp"
}

# Starts the step's log and its clock. The lock keeps two steps from sharing the GPU, which would spoil both their times
# and PyTorch's choice of algorithms.
begin() {
  mkdir -p "$out" "$folder"
  exec 9>"$out/lock" > >(tee -a "$folder/$step.log") 2>&1
  flock 9
  [[ $step == pytorch ]] || build
  SECONDS=0
  [[ $rehearse ]] || nvidia-smi --query-gpu=name,driver_version,memory.total,memory.used --format=csv
}

failed=()
row() { # A name, the most seconds that it may take (or it has the status 124), and a command.
  local left=$((460 - SECONDS))
  ((left >= 15)) || { failed+=("$1 (no time was left)") && return; }
  echo "== $1, at $SECONDS s" >&2
  timeout --kill-after 5 $(($2 < left ? $2 : left)) "${@:3}" || failed+=("$1 (status $?)")
}

timed_row() { # The same for a command that prints lines of the step's CSV file.
  row "$@" > >(tee -a "$folder/$step.csv")
  wait $!
}

time_ours() { # The work, its examples, the precision and the setting.
  timed_row "$*" 30 "${on_gpu[@]}" "$out/mcdrop-bench-gpu" time "$1" "$2" $side "$3" "$4" $passes
}

ours() {
  echo $columns >"$folder/ours.csv"
  row "The back-end suite" 180 "${on_gpu[@]}" "$out/test-cuda"
  row "A brief training" 30 "${on_gpu[@]}" "$out/mcdrop-bench-gpu" learn
  for precision in tf32 fp32; do
    for examples in 1 $slices; do time_ours passes "$examples" $precision default; done
    for examples in 1 $batch; do time_ours training "$examples" $precision default; done
  done
  # These show from what size on skipping beats batching, which Cuda::filling_elements can only estimate.
  for examples in 1 $((batch / 2 + 1)) $slices; do
    for setting in skipping batching; do time_ours passes "$examples" tf32 $setting; done
  done
}

time_pytorch() { # The work, its examples, the precision, and a pair of settings.
  ! grep -q "^$1,$2,$side,$3,$5," "$folder/pytorch.csv" || return 0
  timed_row "$*" 180 python3 bench/peers/gpu.py "$1" "$2" $side "${@:3}" ${rehearse:+--device cpu}
}

# Compiling is slow, so the rows that matter most come first.
pytorch() {
  [[ -f $folder/pytorch.csv ]] || echo $columns >"$folder/pytorch.csv"
  for precision in bf16 tf32 fp32; do
    for work in "passes 1" "training $batch" "training 1"; do
      time_pytorch "${work% *}" "${work#* }" $precision eager channels-last
      [[ $rehearse ]] || time_pytorch "${work% *}" "${work#* }" $precision compiled cuda-graphs
    done
  done
}

# Adds up the lines of Nsight Compute's CSV output for each kernel.
sum_by_kernel() {
  awk -F'","' -v work="$1" '
    /^"ID"/ { for (i = 1; i <= NF; i++) if ($i == "Kernel Name") name = i; next }
    name && /^"/ { gsub(/[",]/, "", $NF); launches[$name]++; time[$name] += $NF; total += $NF }
    END { for (k in time) printf "%s,%.1f,%.1f,%d,\"%s\"\n", work, 100 * time[k] / total, time[k] / 1000, launches[k], k }
  ' | sort -t, -k4,4gr
}

profile() { # The work, its examples, and its passes.
  local raw=$out/ncu.csv
  local ncu=(ncu --metrics gpu__time_duration.sum --clock-control none --cache-control none --csv --print-units base)
  [[ $rehearse ]] && ncu=() || ncu+=(--force-overwrite --log-file "$raw")
  : >"$raw"
  row "Profile of $1 $2" 50 "${on_gpu[@]}" "${ncu[@]}" "$out/mcdrop-bench-gpu" once "$1" "$2" $side tf32 default "$3"
  grep '^==ERROR' "$raw" || true
  sum_by_kernel "$1,$2" <"$raw" | tee -a "$folder/profile.csv" | cut -c1-160
}

sanitize() { # The tool, its seconds, and the choice of tests.
  local sanitizer=(compute-sanitizer --error-exitcode 1 --report-api-errors no --tool "$1")
  [[ $1 != racecheck ]] || sanitizer+=(--kernel-name kns=mcdrop)
  [[ ! $rehearse ]] || sanitizer=()
  row "compute-sanitizer's $1" "$2" "${on_gpu[@]}" "${sanitizer[@]}" "$out/test-cuda" "$3"
}

inspect() {
  echo work,examples,percent,microseconds,launches,kernel | tee "$folder/profile.csv"
  profile passes 1 $passes
  profile passes $slices 2
  profile training $batch 1
  sanitize racecheck 60 --test-case='training follows*'
  sanitize memcheck 460 --test-case-exclude='*random sizes'
}

# PyTorch batches the passes of one slice, so its time for a pass is the same for any number of slices.
table() {
  echo "Milliseconds for one pass of one slice, or for one training step."
  echo
  echo "| U-Net | Precision | mcdrop | PyTorch, same precision | PyTorch's best | Its setting | Ratio to that | First call, s |"
  echo "|---|---|--:|--:|--:|---|--:|--:|"
  awk -F, '
    FNR == 1 { next }
    { work = $1 " " ($1 == "passes" ? 1 : $2) " " $3 }
    FILENAME ~ /pytorch.csv$/ {
      if (!((work, $4) in same) || $6 < same[work, $4]) same[work, $4] = $6
      if (!(work in best) || $6 < best[work]) { best[work] = $6; setting[work] = $4 ", " $5 }
      rows++
      next
    }
    END { printf "\nPyTorch has a time for %d of its 36 rows.\n", rows }
    $5 == "default" {
      ratio = work in best ? sprintf("**%.2f×**", best[work] / $6) : ""
      printf "| %s, %d × %d×%d | %s | %s | %s | %s | %s | %s | %s |\n", $1, $2, $3, $3, $4, $6,
        (work, $4) in same ? same[work, $4] : "", work in best ? best[work] : "", setting[work], ratio, $7
    }' "$folder"/{pytorch,ours}.csv
}

case $step in
  ours | pytorch | inspect) begin; $step ;;
  table) table | tee "$folder/table.md" ;;
  all) for each in ours pytorch inspect table; do "$self" $rehearse $each "$folder" || failed+=("step $each"); done ;;
  build) mkdir -p "$out"; build ;;
  pack) mkdir -p "$out/include"; cp -rL /usr/include/{eigen3/Eigen,nlohmann,doctest} "$out/include" ;;
  *) sed -n '2,16s/^# \?//p' "$self" >&2; exit 2 ;;
esac
((${#failed[@]} == 0)) || { printf 'Failed: %s\n' "${failed[@]}" >&2 && exit 1; }
echo "== Step $step passed, at $SECONDS s" >&2

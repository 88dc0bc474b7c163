#!/usr/bin/env bash
# Checks the GPU back end on a GPU, and times it beside PyTorch. It needs g++, CUDA 13, cuDNN 9 and a python3 with
# PyTorch, and no network.
#
#   bench/gpu.sh            Everything, with time limits that add up to under 8 minutes.
#   bench/gpu.sh pack       Copies the header-only libraries to build-gpu/include, for a machine that lacks them.
#   bench/gpu.sh rehearse   The same steps without a GPU: small, on the emulator, and with meaningless times.
set -euo pipefail
cd "$(dirname "$0")/.."
out=build-gpu mode=${1:-run}
mkdir -p $out/include

case $mode in
  run) nvidia-smi --query-gpu=name,driver_version,memory.total --format=csv,noheader ;;
  rehearse) ;;
  pack) exec cp -rL /usr/include/{eigen3/Eigen,nlohmann,Random123,doctest} $out/include ;;
  *) sed -n '2,7s/^# \?//p' "$0" >&2 && exit 2 ;;
esac

# What the toolkit lacks, which is usually cuDNN, comes from PyTorch's wheels.
packages=$(python3 -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
flags=(-std=c++20 -pthread -DMCDROP_CUDA_COMPILED -DMCDROP_TEST_CUDA -Iinclude -Itests)
flags+=(-isystem $out/include -isystem /usr/include/eigen3)
libraries=${LD_LIBRARY_PATH:-}
for root in "${CUDA_HOME:-/usr/local/cuda}" "$packages"/nvidia/{cu13,cudnn}; do
  flags+=(-isystem "$root/include")
  libraries+="${libraries:+:}$root/lib64:$root/lib"
done
ours=(env LD_LIBRARY_PATH="$libraries") sizes=() peer=(python3 bench/peers/gpu.py)

build() { # A target, and then the compiler's arguments.
  "${CXX:-g++}" "${flags[@]}" "${@:2}" -o "$out/$1" ||
    { echo "Without Eigen, nlohmann/json, Random123 or doctest, bring along what 'bench/gpu.sh pack' makes." >&2 && false; }
}

failed=()
step() { # A name, the second of the script by which it must be done (or it has status 124), and a command.
  echo "== $1, at $SECONDS s" >&2
  local left=$(($2 - SECONDS))
  [[ $mode == rehearse ]] && left=3600
  timeout $((left > 0 ? left : 1)) "${@:3}" || failed+=("$1 (status $?)")
}

echo "== Building in $out/" >&2
cores=$(env -u OMP_NUM_THREADS nproc) jobs=() objects=()
for source in cmake/cuda.cpp bench/gpu.cpp tests/main.cpp tests/{backend,cuda}/*.cpp; do
  ((${#jobs[@]} < cores)) || wait "${jobs[-cores]}"
  build "${source//\//-}.o" "${OPTIMISE:--O2}" -c "$source" &
  jobs+=($!)
  [[ $source == tests/* ]] && objects+=("$out/${source//\//-}.o")
done
for job in "${jobs[@]}"; do wait "$job"; done
build test-cuda "${objects[@]}" $out/cmake-cuda.cpp.o -ldl
build mcdrop-bench-gpu $out/bench-gpu.cpp.o $out/cmake-cuda.cpp.o -ldl

if [[ $mode == rehearse ]]; then
  build emulator.so -O2 -shared -fPIC tests/cuda/emulator/*.cpp
  ours+=(LD_PRELOAD="$PWD/$out/emulator.so") sizes=(32 2 2) peer+=(--device cpu --no-compile)
fi

step "The back-end suite" 150 "${ours[@]}" MCDROP_REQUIRE_GPU=1 $out/test-cuda
step "A brief training, and mcdrop's times" 210 "${ours[@]}" $out/mcdrop-bench-gpu "${sizes[@]}" >$out/cases.jsonl

if [[ $mode == run ]]; then
  # While nothing is being timed, PyTorch fills its cache of compiled code.
  while read -r case; do timeout 130 "${peer[@]}" <<<"$case" &>/dev/null & done <$out/cases.jsonl
  sanitizer=("${ours[@]}" MCDROP_REQUIRE_GPU=1 compute-sanitizer --error-exitcode 1 --report-api-errors no)
  step "compute-sanitizer: memory" 320 "${sanitizer[@]}" --tool memcheck $out/test-cuda --test-case-exclude='*random sizes'
  step "compute-sanitizer: races" 345 "${sanitizer[@]}" --tool racecheck --kernel-name kns=mcdrop $out/test-cuda \
    --test-case='training follows*'
  wait
fi
step "PyTorch's times" 470 "${peer[@]}" <$out/cases.jsonl

((${#failed[@]} == 0)) || { printf 'Failed: %s\n' "${failed[@]}" >&2 && exit 1; }
echo "== All passed, at $SECONDS s" >&2

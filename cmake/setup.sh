#!/usr/bin/env bash
# Installs what is missing, then configures and builds into build/.
#
#   cmake/setup.sh [tools|demo|tests|bench|ci] [CMAKE_OPTION...]
set -euo pipefail
cd "$(dirname "$0")/.."

purpose=${1:-tools}
packages=(g++ make ninja-build cmake libeigen3-dev nlohmann-json3-dev libdnnl-dev
  libgdcm-dev libhdf5-dev libopenmpi-dev zlib1g-dev libcli11-dev libpng-dev)
for_tests=(doctest-dev libnifti2-dev git openmpi-bin dpkg-dev file chromium)
tests=OFF benchmarks=OFF
case $purpose in
  tools) ;;
  demo) packages+=(mricron-data) ;;
  tests) packages+=("${for_tests[@]}") tests=ON ;;
  bench) packages+=(libbenchmark-dev python3-venv time) benchmarks=ON ;;
  ci)
    packages+=("${for_tests[@]}" libbenchmark-dev python3-venv clang-16 libomp-16-dev libclang-rt-16-dev clang-format-16)
    tests=ON benchmarks=ON
    ;;
  *) sed -n '2,4s/^# \?//p' "$0" >&2 && exit 2 ;;
esac

if command -v apt-get >/dev/null; then
  missing=()
  for package in "${packages[@]}"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  if ((${#missing[@]} > 0)); then
    echo "== Installing ${missing[*]}"
    as_root=(env DEBIAN_FRONTEND=noninteractive)
    ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
  fi
else
  echo "== This system has no apt. The build needs what Debian calls: ${packages[*]}"
fi

echo "== Building in build/"
# Ninja compiles a program while its libraries are still being built, and so keeps every core busy.
! command -v ninja >/dev/null || export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}
cmake -S . -B build --log-level=WARNING -DMCDROP_BUILD_TESTS=$tests -DMCDROP_BUILD_BENCHMARKS=$benchmarks "${@:2}"
# A compiler takes up to 4 GB, and there are few units.
cmake --build build --parallel "$(($(nproc) < 4 ? $(nproc) : 4))"

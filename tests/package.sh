#!/usr/bin/env bash
# Uses mcdrop from outside: the packages' tools, and examples/consumer by find_package and by FetchContent.
#
#   tests/package.sh BUILD_FOLDER
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
build=$(realpath "$1")
source "$root/tests/support/jobs.sh"
cd "$work"

echo "== The tarball and the Debian package"
cpack --config "$build/CPackConfig.cmake" -B packages >/dev/null
mkdir tarball && tar -xzf packages/*.tar.gz -C tarball --strip-components=1
dpkg-deb --extract packages/*.deb debian
dpkg-deb --field packages/*.deb Depends | grep -q libdnnl || fail "the package does not depend on oneDNN"
write_scan scan.npy 4 1
for prefix in tarball debian/usr; do
  "$prefix/bin/mcdrop-mri" train scan.npy --out "$prefix/model.safetensors" --epochs 1 --channels 4 --depth 2 --quiet
  "$prefix/bin/mcdrop-mri" map scan.npy --model "$prefix/model.safetensors" --out "$prefix/maps" --passes 4 --quiet
  "$prefix/bin/mcdrop-mrs" simulate --count 1 --prior healthy --snr 50,60 --out "$prefix/spectra" --quiet
  "$prefix/bin/mcdrop-mrs" quantify "$prefix/spectra" --out "$prefix/results" --quiet
  [[ -s $prefix/maps/scan_sd.nii.gz ]] && grep -q tNAA "$prefix/results/results.csv" || fail "$prefix gave no results"
done

# consumer NAME CMAKE_OPTION...
consumer() {
  cmake -S "$root/examples/consumer" -B "$1" --log-level=WARNING "${@:2}"
  cmake --build "$1"
  "$1/consumer" | awk '{ print; exit !($3 > 0.85 && $3 < 1.15 && $5 > 0) }'
}

echo "== find_package"
consumer installed -DCMAKE_PREFIX_PATH="$work/tarball"

echo "== FetchContent, with a second unit"
git init --quiet --initial-branch=main origin
cp -r "$root"/{CMakeLists.txt,cmake,include} origin
git -C origin add . && git -C origin -c user.name=test -c user.email=test commit --quiet -m mcdrop
consumer fetched -DMCDROP_GIT="$work/origin" -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG= \
  -DCMAKE_PROJECT_consumer_INCLUDE="$root/tests/support/parent.cmake"

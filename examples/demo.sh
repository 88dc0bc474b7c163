#!/usr/bin/env bash
# Trains a small model on one scan and maps some of its slices, then quantifies a simulated brain spectrum.
#
#   examples/demo.sh [SCAN]
#
# SCAN is a NIfTI, .h5 or .npy file. The default is the T1 head scan in Debian's mricron-data.
set -euo pipefail

usage() { sed -n '2,6s/^# \?//p' "$0"; }

case "${1:-}" in -h | --help) usage && exit 0 ;; esac
if (($# > 1)); then usage >&2 && exit 2; fi
if (($# == 1)) && [[ ! -f $1 ]]; then echo "demo.sh: $1: no such file; expected a scan" >&2 && exit 1; fi

root=$(cd "$(dirname "$0")/.." && pwd)
scan=${1:-/usr/share/mricron/templates/ch2.nii.gz}
out=$root/build/demo
tool=$root/build/bin/mcdrop-mri

"$root/cmake/setup.sh" demo

printf '\n== Training a small model on %s\n' "$scan"
"$tool" train "$scan" --out "$out/model.safetensors" --channels 16 --depth 3 --epochs 5 --force

# A user's scan may have any number of slices, so all of them are mapped.
name=$(basename "${scan%.[gG][zZ]}")
name=${name%.*}
slices=()
if (($# == 0)); then
  slices=(--slices 70:110)
  name+=_70-110
fi

printf '\n== Mapping it: 128 passes at dropout 0.5\n'
"$tool" map "$scan" --model "$out/model.safetensors" --out "$out" --check-fit --force "${slices[@]}"

printf '\n== Quantifying a simulated brain spectrum with the shipped model\n'
mrs=$root/build/bin/mcdrop-mrs
"$mrs" simulate --count 1 --prior healthy --snr 50,60 --out "$out/spectra" --quiet
"$mrs" quantify "$out/spectra" --water "$out/spectra/water.H2O" --out "$out/metabolites" --force

printf '\nOpen these pages in a browser:\n  %s\n  %s\n' "$out/$name.html" "$out/metabolites/sim0000.html"
echo "The .nii.gz maps beside the first lie on the scan in any NIfTI viewer."
echo "The spectrum's true concentrations are in $out/spectra/truth.csv."

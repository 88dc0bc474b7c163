#!/usr/bin/env bash
# The tools with --device cuda: on the emulator they give what the CPU gives, and without a GPU they say so.
#
#   tests/cuda/tools.sh BUILD_FOLDER EMULATOR
set -euo pipefail

mri=$(realpath "$1")/bin/mcdrop-mri mrs=$(realpath "$1")/bin/mcdrop-mrs emulator=$(realpath "$2")
source "$(dirname "$0")/../support/jobs.sh"
cd "$work"

# compare TABLE COLUMN COMMAND...: runs the command on each device, whose name takes the place of DEVICE.
compare() {
  local command=("${@:3}" --quiet)
  "${command[@]//DEVICE/cpu}"
  LD_PRELOAD=$emulator "${command[@]//DEVICE/cuda}" --device cuda 2>errors || fail "$(cat errors)"
  grep 'emulated GPU: [1-9][0-9]* launches' errors || fail "nothing ran on the GPU: ${command[*]}"
  awk -F, -v name="$2" 'FNR == 1 { for (i = 1; i <= NF; i++) if ($i == name) at = i; next }
    NR == FNR { cpu[FNR] = $at; peak = $at > peak ? $at : peak; rows = FNR; next }
    !(($at - cpu[FNR]) ^ 2 < (1e-3 * peak) ^ 2) { print cpu[FNR], $at; bad = 1 }
    END { exit bad || !at || FNR != rows }' "${1//DEVICE/cpu}" "${1//DEVICE/cuda}" || fail "$2 differs in $1"
}

echo "== mcdrop-mri"
write_scan scan.npy 6 1
compare DEVICE.loss.csv loss "$mri" train scan.npy --epochs 2 --channels 4 --depth 2 --out DEVICE.safetensors
compare DEVICE-maps/scan.csv tissue_mean_sd "$mri" map scan.npy --model cuda.safetensors --passes 8 --out DEVICE-maps

echo "== mcdrop-mrs"
compare DEVICE-mrs.loss.csv loss "$mrs" train --epochs 1 --spectra 128 --validation-spectra 64 --out DEVICE-mrs.safetensors
"$mrs" simulate --count 2 --prior healthy --snr 40,60 --out spectra --quiet
compare DEVICE-results/results.csv concentration "$mrs" quantify spectra --out DEVICE-results

echo "== No GPU"
if CUDA_VISIBLE_DEVICES='' "$mri" map scan.npy --model cpu.safetensors --out none --device cuda 2>errors; then
  fail "it ran without a GPU"
fi
grep -q 'found no NVIDIA GPU.*--device cpu' errors || fail "$(cat errors)"
if ldd "$mri" "$mrs" | grep -E 'libcu(da|blas|dnn)|libnvrtc'; then fail "the tools would not start without CUDA"; fi

#!/usr/bin/env bash
# Times mcdrop beside PyTorch, ONNX Runtime and OpenVINO, and prints the ratios. --help lists the options.
set -euo pipefail
cd "$(dirname "$0")/.."

cmake/setup.sh bench >&2
python3 -m venv build/peers
build/peers/bin/pip install --quiet --disable-pip-version-check -r bench/peers/requirements.txt .
exec build/peers/bin/python bench/peers/compare.py --programs build/bin "$@"

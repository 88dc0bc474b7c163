#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests. Those on real data read the folder in MCDROP_DATA.
set -euo pipefail
cd "$(dirname "$0")/.."

cmake/setup.sh "${MCDROP_SETUP:-tests}" "$@"
# Two tests run at a time, so waiting threads must not spin.
OMP_WAIT_POLICY=passive ctest --test-dir build --parallel 2 --verbose --no-tests=error

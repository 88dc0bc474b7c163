#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests. Those on real data read the folder in MCDROP_DATA.
set -euo pipefail
cd "$(dirname "$0")/.."

cmake/setup.sh "${MCDROP_SETUP:-tests}" "$@"
ctest --test-dir build --verbose --no-tests=error

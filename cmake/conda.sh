#!/usr/bin/env bash
# Installs the library, the tools and the Python package into a conda environment, with compilers and dependencies from
# conda-forge. It needs no root, only micromamba, mamba or conda.
#
#   cmake/conda.sh FOLDER [PACKAGE...]    A package might be python=3.12, pytorch-cpu or openmpi.
set -euo pipefail
(($# > 0)) || { sed -n '2,5s/^# \?//p' "$0" >&2 && exit 2; }
prefix=$(realpath -m "$1")
cd "$(dirname "$0")/.."

conda=${MAMBA_EXE:-${CONDA_EXE:-micromamba}}
action=create
[[ ! -d $prefix/conda-meta ]] || action=install
"$conda" $action --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
  "gxx_linux-$(uname -m | sed s/x86_64/64/)=14" cmake ninja eigen nlohmann_json 'onednn=3.*=omp*' zlib gdcm hdf5 cli11 libpng \
  python pip numpy "${@:2}"

# A compiler takes up to 4 GB, and there are few units.
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(($(nproc) < 4 ? $(nproc) : 4))}
"$conda" run --prefix "$prefix" bash -euc '
  cmake --fresh -S . -B build/conda -G Ninja --log-level=WARNING -DCMAKE_INSTALL_PREFIX="$CONDA_PREFIX" $CMAKE_ARGS
  cmake --build build/conda --target install
  python -m pip install --quiet .'
echo "== Done. Activate the environment $prefix to use mcdrop-mri, mcdrop-mrs and the package."

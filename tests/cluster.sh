#!/usr/bin/env bash
# Both tools as on a cluster: stopped, killed and resumed, and under mpirun.
#
#   tests/cluster.sh BUILD_FOLDER
set -euo pipefail

mri=$(realpath "$1")/bin/mcdrop-mri mrs=$(realpath "$1")/bin/mcdrop-mrs
source "$(dirname "$0")/support/jobs.sh"
cd "$work"
export OMP_NUM_THREADS=1
mkdir scans && for i in 1 2 3; do write_scan scans/scan$i.npy 8 $i; done
small=(--axis 2 --channels 8 --depth 2 --quiet)  # With fewer channels, a mask may drop all, and the norms then amplify rounding.
simulated=(--spectra 256 --validation-spectra 64 --quiet)

steps_done() { awk -F, '{ steps = $1 } END { print steps + 0 }' "$1.loss.csv" 2>/dev/null || echo 0; }

# interrupt SIGNAL NAME COMMAND...: runs a training, and sends it the signal once its checkpoint has advanced.
interrupt() {
  local before
  before=$(steps_done "$2")
  "${@:3}" --out "$2.safetensors" --resume --checkpoint-minutes 0 2>"$2.errors" &
  while (($(steps_done "$2") <= before)); do kill -0 $! || fail "$(cat "$2.errors")"; done
  kill "-$1" $!
  if wait $! 2>/dev/null; then fail "$2 ran to its end after SIG$1"; fi
  [[ $1 == KILL ]] || grep -q -- --resume "$2.errors" || fail "SIG$1 did not say how to go on"
}

# survives NAME COMMAND...
survives() {
  "${@:2}" --out "$1-unbroken.safetensors"
  for signal in KILL TERM KILL INT; do interrupt $signal "$@"; done
  if "${@:2}" --out "$1.safetensors" --resume --seed 1 2>errors; then fail "resumed with another seed"; fi
  grep -q 'seed: was 0, now 1' errors || fail "$(cat errors)"
  "${@:2}" --out "$1.safetensors" --resume
  cmp "$1.safetensors" "$1-unbroken.safetensors"
  cmp "$1.loss.csv" "$1-unbroken.loss.csv"
  if "${@:2}" --out "$1.safetensors" 2>errors; then fail "replaced a finished model"; fi
  if compgen -G '.part-*' >/dev/null; then fail "unfinished files are left"; fi
}

echo "== Stopped, killed and resumed"
survives images "$mri" train scans --epochs 30 "${small[@]}"
survives spectra "$mrs" train --epochs 25 "${simulated[@]}"

if [[ $(ldd "$mri") != *libmpi* ]] || ! command -v mpirun >/dev/null; then
  echo "SKIPPED: the tests under mpirun need a build with MPI" && exit 0
fi
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none
two() { timeout 120 mpirun -n 2 "$@"; }

# agree TOLERANCE A.csv B.csv: the same table, but for the relative error of its numbers.
agree() {
  awk -F, -v tolerance="$1" 'NR == FNR { rows[++count] = $0; next }
    { split(rows[FNR], other)
      for (i = 1; i <= NF; i++) {
        if ($i != other[i] && !($i + 0 == $i && ($i - other[i]) ^ 2 <= (tolerance * $i) ^ 2)) { print; bad = 1 }
      } }
    END { exit bad || FNR != count || count < 2 }' "$2" "$3" || fail "$2 and $3 differ"
}

echo "== Two processes train as one does with twice the batch"
"$mri" train scans --epochs 3 --batch 4 --out one.safetensors "${small[@]}"
two "$mri" train scans --epochs 3 --batch 2 --out two.safetensors "${small[@]}"
agree 1e-3 one.loss.csv two.loss.csv
"$mri" train scans --epochs 2 --batch 4 --members 2 --out one-pair.safetensors "${small[@]}"
two "$mri" train scans --epochs 2 --batch 2 --members 2 --out two-pair.safetensors "${small[@]}"
agree 1e-3 one-pair.loss.csv two-pair.loss.csv
"$mrs" train --epochs 2 --batch 64 --out one-mrs.safetensors "${simulated[@]}"
two "$mrs" train --epochs 2 --batch 32 --out two-mrs.safetensors "${simulated[@]}"
agree 1e-2 one-mrs.loss.csv two-mrs.loss.csv

echo "== They share out files, or the slices of one"
for input in scans scans/scan2.npy; do
  rm -rf one two
  "$mri" map $input --model one-pair.safetensors --axis 2 --passes 8 --out one --quiet
  two "$mri" map $input --model one-pair.safetensors --axis 2 --passes 8 --out two --quiet
  diff <(ls one) <(ls two)
  for table in one/*.csv; do agree 1e-3 "$table" "two/${table#one/}"; done
done
"$mrs" simulate --count 5 --prior healthy --snr 40,60 --out simulated --quiet
"$mrs" quantify simulated --out one-results --quiet
two "$mrs" quantify simulated --out two-results --quiet
agree 1e-3 one-results/results.csv two-results/results.csv

echo "== A process that fails alone ends the job with its message"
status=0
two "$mri" train scans --out one.safetensors "${small[@]}" 2>errors || status=$?  # Only the first looks at the model.
((status == 1)) && grep -q 'error: one.safetensors: a model is already there' errors || fail "status $status: $(cat errors)"

echo "== Processes in different folders keep to their own jobs"
for rank in 0 1; do mkdir subject$rank && cp scans/scan$((rank + 1)).npy subject$rank/t1.npy; done
two bash -c 'cd subject$OMPI_COMM_WORLD_RANK && exec "$@"' - "$mri" map t1.npy --model ../one-pair.safetensors --axis 2 --passes 8 --out maps --quiet
agree 1e-3 one/scan2.csv subject1/maps/t1.csv

echo "== A script may call a tool twice, or in one task alone"
cat >script.sh <<'END'
set -e
"$1" train scans --epochs 1 --out script.safetensors --axis 2 --channels 8 --depth 2 --quiet
"$1" map scans --model script.safetensors --axis 2 --passes 8 --out twice --quiet
if [ "$OMPI_COMM_WORLD_RANK" = 1 ]; then "$1" map scans --model one.safetensors --axis 2 --passes 8 --out once --quiet; fi
END
two sh script.sh "$mri"
(($(cat twice/index.csv once/index.csv | wc -l) == 8)) || fail "the script's indexes are not whole"
two bash -c '[ "$OMPI_COMM_WORLD_RANK" = 1 ] || "$0" map scans --list --axis 2 --quiet' "$mri" >/dev/null

echo "== --mpi and --no-mpi decide whether tasks share a job"
lists() { "$@" | grep -c '^name'; }
(($(lists two sh -c '"$0" map scans --list --mpi; true' "$mri") == 1)) || fail "--mpi did not make a team"
(($(lists two timeout 100 "$mri" map scans --list) == 1)) || fail "a wrapper kept the tasks apart"
(($(lists two "$mri" map scans --list --no-mpi) == 2)) || fail "--no-mpi made a team"

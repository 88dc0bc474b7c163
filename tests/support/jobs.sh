# For the tests that are scripts: a folder to work in, and small inputs for both tools.

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() { echo "FAILED: $*" >&2 && exit 1; }

# write_scan FILE.npy SLICES SEED: bytes of noise on a ramp, 24 x 24 to a slice.
write_scan() {
  printf '\x93NUMPY\x01\x00\x76\x00%-117s\n' "{'descr': '|u1', 'fortran_order': True, 'shape': (24, 24, $2), }" >"$1"
  awk -v count=$((576 * $2)) -v seed="$3" \
    'BEGIN { srand(seed); for (i = 0; i < count; i++) printf "%c", 33 + 3 * (i % 24) + int(20 * rand()) }' >>"$1"
}

#!/bin/sh
# The fuzzer's long runs: fuzz_bench.sh BUILD_FOLDER. CASES is for each of 11 ops; SOAK is in seconds.
set -eu
vjpcheck=$1/vjpcheck
plugin=$1/tests/libplanted.so

echo "Planted faults, each of which must be found within 10 s:"
while read -r fault op; do
  code=0
  found=$(PLANTED=$fault timeout 10 "$vjpcheck" fuzz "$op" --plugin "$plugin" --edges --cases 40) || code=$?
  echo "$fault: $(echo "$found" | grep -m 1 smallest)"
  test "$code" = 1
done <"$(dirname "$0")/../tests/planted/faults.txt"

echo "Their right versions:"
"$vjpcheck" fuzz --plugin "$plugin" --cases "${CASES:-120000}"

echo "Resident memory in kB, ten times over the run:"
soak=${SOAK:-3600}
"$vjpcheck" fuzz --time "$soak" >"$1/soak.txt" &
for _ in 1 2 3 4 5 6 7 8 9 10; do
  sleep $((soak / 11))
  grep VmRSS "/proc/$!/status"
done
wait $!
head -n 1 "$1/soak.txt"

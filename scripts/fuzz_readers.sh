#!/bin/bash
# Runs libFuzzer on the readers: fuzz_readers.sh VJPCHECK FUZZ_BUILD SHARED [TARGET...]. SECONDS_EACH is 600.
# Inputs and finds are kept in FUZZ_BUILD, so that one run goes on from the last.
set -euo pipefail
vjpcheck=$1 build=$2 shared=$3
shift 3
[ $# -gt 0 ] || set -- stablehlo onnx json npy pack emitter
seeds=$build/seeds

# Copies the small files among the paths on standard input.
take() {
  while read -r file; do cp "$file" "$seeds/$1/${file//\//_}"; done
}

make_seeds() {
  mkdir -p "$seeds"/{stablehlo,onnx,json,npy,pack,emitter}
  find corpus -name '*.mlir' | take stablehlo
  [ ! -d "$shared/graphs" ] || find "$shared/graphs" -name '*.mlir' -size -4k | take stablehlo
  for bridge in $("$vjpcheck" bridges --list | cut -d' ' -f1); do
    "$vjpcheck" bridges "$bridge" --print --case 3 >"$seeds/stablehlo/$bridge"
  done
  find /usr/share/libonnx-testdata -name '*.onnx' -size -3k | take onnx
  for model in "$seeds"/onnx/* "$seeds"/stablehlo/corpus*; do
    "$vjpcheck" convert "$model" "$seeds/json/${model##*/}.json" 2>/dev/null || true
  done
  find corpus -name '*.json' | take json
  "$vjpcheck" check corpus/wrong/embedding_overwrite.mlir --json "$seeds/json/failed" >/dev/null || true
  "$vjpcheck" fuzz relu --cases 4 --shard 1/2 --json "$seeds/json/shard" >/dev/null
  for type in f64 2x3xf32 2x1x2xi16 0xi1; do
    echo "func.func @f() -> tensor<$type> { %c = stablehlo.constant dense<1> : tensor<$type> return %c : tensor<$type> }" |
      "$vjpcheck" run - --output "$build" >/dev/null
    mv "$build/0.npy" "$seeds/npy/$type"
  done
  printf 'b * c\n2 7 3\n2\n\n-1 2' >"$seeds/pack/three"
  echo '{"op": "relu", "params": {"n": 1}}' | python3 examples/emitter.py >"$seeds/emitter/graph"
  printf '%s\n%s' '{"protocol": 1, "ops": {"relu": {}}}' "$(tail -n 1 "$seeds/emitter/graph")" >"$seeds/emitter/claim"
  printf '%s\n%s' '{"protocol": 1, "ops": {"a": {"n": {"min": -3, "max": 99}, "c": {"choices": [true, "s", [1], 0.5]}}}}' \
    '{"skip": "why", "checked": {"name": "", "verdict": "fail", "gradients": [{"input": "x", "verdict": "fail"}]}}' \
    >"$seeds/emitter/skip"
}

[ -d "$seeds" ] || make_seeds
for target in "$@"; do
  mkdir -p "$build/inputs/$target"
  G_SLICE=always-malloc UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 "$build/tests/readers/fuzz_$target" \
    -max_total_time="${SECONDS_EACH:-600}" -timeout=60 -rss_limit_mb=4096 -max_len=6000 -artifact_prefix="$build/$target-" \
    "$build/inputs/$target" "$seeds/$target" >"$build/$target.log" 2>&1 || { tail -n 60 "$build/$target.log" && exit 1; }
  echo "$target: $(grep DONE "$build/$target.log")"
done

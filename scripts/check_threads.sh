#!/bin/sh
# Runs each path that uses threads, in a build with ThreadSanitizer: check_threads.sh BUILD_FOLDER
set -eu
# It cannot see the locks inside GLib and OpenBLAS, so it looks at our own code only.
export TSAN_OPTIONS="halt_on_error=1 exitcode=66 ignore_noninstrumented_modules=1" G_SLICE=always-malloc
build=$1

# expect CODE WORD...
expect() {
  wanted=$1 code=0
  shift
  "$build/vjpcheck" "$@" --jobs 4 >/dev/null || code=$?
  echo "exit $code: vjpcheck $*"
  test "$code" = "$wanted"
}

# Callers of the library side by side.
"$build/tests/threads"

# Cases side by side.
expect 0 bridges --cases 40 --json "$build/bridges.json"
expect 0 fuzz --cases 8 --edges
expect 0 fuzz --cases 12 --emitter 'python3 examples/emitter.py'
expect 1 check corpus --html "$build/corpus.html"
expect 0 mutate corpus/right/sgd_step.mlir

# One large case: fused tiles, reductions, products, plain and Winograd convolutions, windows and gathers.
expect 0 bridges mlp_loss --case 99 --param batch=300 --param d0=300 --param d1=300
expect 0 bridges conv --case 999 --param batch=2 --param channels=32 --param filters=32 --param height=48 \
  --param width=48 --param kernel_height=3 --param kernel_width=3
expect 0 bridges conv --case 999 --param batch=8 --param height=64 --param width=64 --param kernel_height=5
expect 0 bridges batchnorm --case 99 --param n=100000
expect 0 bridges max_pool --case 0 --param size0=500 --param size1=500 --param window0=2
expect 0 bridges embedding --case 99 --param ids=100000

#!/bin/bash
# Installs by one route into a temporary folder, and checks gradients there, outside the checkout:
# check.sh install|dist|deb|subproject|wheel BUILD_FOLDER [MESON_OPTION...]
# dist, subproject and wheel take the last commit, not the working tree.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
route=$1 build=$(realpath "$2")
shift 2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp "$checkout"/corpus/{right/sgd_step,wrong/transposed_step}.mlir "$checkout/tests/consumer/consumer.c" .
commit=$(git -C "$checkout" rev-parse HEAD)

try_program() {
  local code=0
  "$1" check sgd_step.mlir >/dev/null
  "$1" check transposed_step.mlir --html report.html >/dev/null || code=$?
  test "$code" = 1
  grep -q 'axes 0 and 1 swapped' report.html
}

# Everything that `meson install` put under this stand-in for /.
try_root() {
  local program library
  program=$(find "$1" -path '*/bin/vjpcheck') library=$(dirname "$(find "$1" -name libvjpcheck.so)")
  try_program "$program"
  # shellcheck disable=SC2046 # one word per flag
  cc consumer.c -o consumer $(PKG_CONFIG_SYSROOT_DIR=$1 PKG_CONFIG_PATH=$library/pkgconfig \
    PKG_CONFIG_ALLOW_SYSTEM_CFLAGS=1 PKG_CONFIG_ALLOW_SYSTEM_LIBS=1 pkg-config --cflags --libs vjpcheck)
  LD_LIBRARY_PATH=$library ./consumer
  man --local-file "$(find "$1" -name 'vjpcheck.1*')" >manual
  grep -q -e --baseline manual
  # shellcheck source=/dev/null
  source "$(find "$1" -path '*/completions/vjpcheck')"
  COMP_WORDS=("$program" report --base) COMP_CWORD=2
  _vjpcheck
  test "${COMPREPLY[*]}" = --baseline
}

case $route in
install)
  meson install -C "$build" --quiet --destdir "$work/root"
  try_root "$work/root"
  ;;
dist)
  meson dist -C "$build" --no-tests --allow-dirty --formats gztar
  tar -xf "$build/meson-dist/vjpcheck-$("$build/vjpcheck" --version | cut -d ' ' -f 2).tar.gz"
  meson setup built vjpcheck-*/ -Dtests=disabled "$@"
  meson install -C built --quiet --destdir "$work/root"
  try_root "$work/root"
  ;;
deb)
  apt-get install --simulate -qq "$build/vjpcheck.deb"
  dpkg-deb --extract "$build/vjpcheck.deb" root
  try_root "$work/root"
  ;;
subproject)
  cp "$checkout/tests/consumer/meson.build" .
  mkdir subprojects
  printf '[wrap-git]\nurl = file://%s\nrevision = %s\n' "$checkout" "$commit" >subprojects/vjpcheck.wrap
  meson setup built --force-fallback-for=vjpcheck "$@"
  meson test -C built
  try_program built/subprojects/vjpcheck/vjpcheck
  ;;
wheel)
  python=${PYTHON:?a Python with pip, setuptools, pytest, JAX and PyTorch}
  offline=(--quiet --no-index --no-build-isolation --no-deps)
  cp "$checkout/tests/python/test_package.py" .
  "$python" -m pip wheel "${offline[@]}" "git+file://$checkout@$commit"
  for source in vjpcheck-*.whl "git+file://$checkout@$commit"; do
    rm -rf site
    "$python" -m pip install "${offline[@]}" --target site "$source"
    test -f site/vjpcheck/py.typed
    PYTHONPATH=site "$python" -m pytest -q test_package.py
  done
  ;;
*)
  echo "there is no route $route" >&2
  exit 2
  ;;
esac
echo "The $route route works outside the checkout."

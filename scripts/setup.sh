#!/bin/sh
# Installs whatever is missing for one job, and says so: setup.sh build|lint|clang|valgrind|browser|packaging|peers
set -eu
cd "$(dirname "$0")/.."

install_debian() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian. Make sure that you have the equivalents of: $*"
    return
  fi
  missing=
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
  done
  [ -n "$missing" ] || return 0
  echo "Installing missing packages:$missing"
  as_root=
  [ "$(id -u)" = 0 ] || as_root=sudo
  $as_root apt-get update -qq
  # shellcheck disable=SC2086 # one word per package
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
}

# Debian 12 has no ruff, and no recent JAX or PyTorch. They come from conda-forge, into build-tools/NAME.
install_conda() {
  prefix="$PWD/build-tools/$1"
  shift
  [ "$(cat "$prefix/wanted" 2>/dev/null)" != "$*" ] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "This target needs micromamba on the PATH, to install from conda-forge: $*" >&2
    exit 1
  fi
  echo "Installing from conda-forge into $prefix: $*"
  rm -rf "$prefix"
  micromamba create -y -q -p "$prefix" -c conda-forge "$@"
  echo "$*" >"$prefix/wanted"
}

case "${1:-}" in
build)
  install_debian libc6-dev meson ninja-build pkg-config libgsl-dev libcjson-dev libxml2-dev libglib2.0-dev \
    libopenblas-openmp-dev libcriterion-dev libprotobuf-c-dev protobuf-c-compiler libonnx-testdata locales python3
  ;;
lint)
  install_debian git clang-format-22 clang-tidy-22 libomp-22-dev shellcheck
  install_conda lint python=3.12 ruff mypy numpy
  ;;
clang)
  install_debian clang-22 libomp-22-dev libclang-rt-22-dev
  ;;
valgrind)
  install_debian valgrind
  ;;
browser)
  install_debian chromium fonts-dejavu-core
  node -e 'process.exit(parseInt(process.versions.node) < 26 ? 1 : 0)' || {
    echo "The browser tests need Node.js 26, with npm" >&2
    exit 1
  }
  [ -d build-tools/browser/node_modules/playwright-core ] || npm install --prefix build-tools/browser playwright-core@latest
  ;;
packaging)
  install_debian git dpkg-dev man-db
  ;;
peers)
  install_conda peers python=3.12 jax 'jaxlib=*=cpu*' pytorch-cpu onnx pytest optax
  ;;
*)
  echo "usage: $0 build|lint|clang|valgrind|browser|packaging|peers" >&2
  exit 2
  ;;
esac

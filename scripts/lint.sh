#!/bin/sh
# Formatting, static analysis and type checks: lint.sh BUILD_FOLDER
set -eu
cd "$(dirname "$0")/.."
build=$1
tools="build-tools/lint/bin"

tracked() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

meson compile -C "$build"
tracked '*.c' '*.h' | xargs -0 clang-format-22 --dry-run --Werror
tracked '*.c' | xargs -0 -n 4 -P "$(nproc)" clang-tidy-22 --quiet -p "$build"
scripts/check_imports.sh
tracked '*.sh' .ci/run | xargs -0 shellcheck
tracked '*.py' | xargs -0 -r "$tools/ruff" check --quiet
tracked '*.py' | xargs -0 -r "$tools/ruff" format --quiet --diff
tracked '*.py' ':!tests' | xargs -0 -r "$tools/mypy"

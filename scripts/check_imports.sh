#!/bin/sh
# Fails if a folder includes a header from one above it in the table of docs/architecture.md.
set -eu
cd "$(dirname "$0")/.."
above=tests/ status=0
for folder in $(grep -oP '^\| .\K[a-z/]+/(?=. \|)' docs/architecture.md); do
  if grep -rnE "^#include \"($above)" "$folder"; then status=1; fi
  above="$above|$folder"
done
exit $status

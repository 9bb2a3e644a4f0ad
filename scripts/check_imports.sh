#!/bin/sh
# Fails if a folder includes a header from one above it in the table of docs/architecture.md.
set -eu
cd "$(dirname "$0")/.."
above=tests/ status=0
folders=$(grep -oP '^\| .\K[a-z/]+/(?=. \|)' docs/architecture.md)
for folder in $folders; do
  if grep -rnE "^#include \"($above)" "$folder"; then status=1; fi
  above="$above|$folder"
done
exit $status

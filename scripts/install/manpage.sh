#!/bin/sh
# Prints the man page, made from the program's own --help: manpage.sh PROGRAM
set -eu
program=$1
export LC_ALL=C.UTF-8

as_roff() { sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/^[.']/\\\\\&&/"; }

overview=$("$program" --help)
printf '.TH VJPCHECK 1 "" "%s"\n' "$("$program" --version)"
printf '.SH NAME\nvjpcheck \\- check that a backward graph computes the gradient of its forward\n'
printf '.SH DESCRIPTION\n.nf\n%s\n.fi\n' "$(printf '%s\n' "$overview" | as_roff)"
for command in $(printf '%s\n' "$overview" | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p'); do
  help=$("$program" "$command" --help)
  printf '.SH "vjpcheck %s"\n' "$command"
  printf '%s\n' "$help" | as_roff | awk '
    /^(Help|Application) Options:$/ || /^$/ { fresh = 1; next }
    /^  \\-/ { sub(/^  /, ""); sub(/  +/, "\n"); print ".TP\n.B " $0; next }
    /^  / { print ".RS\n.nf\n" substr($0, 3) "\n.fi\n.RE"; next }
    { if (fresh) print ".PP"; fresh = 0; print }'
done

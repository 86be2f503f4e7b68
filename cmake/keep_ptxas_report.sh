#!/bin/sh
# Runs an nvcc command, keeps its messages in OBJECT.ptxas, and passes on all but ptxas's statistics.

previous=
for argument; do
  if [ "$previous" = -o ]; then
    report=$argument.ptxas
  fi
  previous=$argument
done

"$@" 2>"$report"
status=$?
grep -v -e '^ptxas info' -e 'bytes stack frame' "$report" >&2
exit $status

#!/usr/bin/env bash
# The linker keeps one copy of each weak function. Fails if code compiled for an instruction set defines one whose name
# does not tell the sets apart, since that copy might then run on a processor without the set.
set -euo pipefail
symbols=$("$1" --print-file-name --demangle "$2" | grep -E ':(batch|tiles|tile_families)\.cpp\.o:')
shared=$(grep -E '[0-9a-f] W ' <<<"$symbols" | grep -v 'xsimd::' || true)
if [ -n "$shared" ]; then
  printf 'Shared between instruction sets:\n%s\n' "$shared"
  exit 1
fi

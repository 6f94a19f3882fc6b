#!/usr/bin/env bash
# Reads reports of `ptxas -v`, lists what each of our kernels uses, and fails if one spills.
set -euo pipefail

awk '
  /Compiling entry function/ { chip = $NF; entries++ }
  /bytes spill stores/ { understood++ }
  /Function properties for/ { name = $NF; ours = name !~ /^_ZN[0-9]+(cub|thrust|cuda)[0-9]/ }
  /bytes spill stores/ && ours {
    functions++
    stack = $1
    if ($5 + $9 > 0) { spills++; print "SPILLS on " chip ": " name ":" $0 }
  }
  /Used [0-9]+ registers/ && ours { print chip, $5 " registers, " stack " bytes of stack: " name }
  END {
    print spills + 0 " of " functions + 0 " compiled functions spill"
    if (understood < entries) print "the report has a form that this script does not know"
    exit spills > 0 || understood < entries
  }
' "$@" </dev/null | c++filt

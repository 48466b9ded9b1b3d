#!/usr/bin/env bash
# VNN-COMP's second script: prepare_instance.sh v1 CATEGORY NET.onnx PROPERTY.vnnlib
# Nothing needs converting or warming up, so it only checks that the files are there.
set -euo pipefail
[[ ${1:-} == v1 && $# == 4 ]] || { echo "usage: prepare_instance.sh v1 CATEGORY NET PROPERTY" >&2 && exit 1; }
for file in "$3" "$4"; do
  [[ -r $file ]] || { echo "prepare_instance.sh: cannot read $file" >&2 && exit 1; }
done

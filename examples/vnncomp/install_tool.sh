#!/usr/bin/env bash
# VNN-COMP's first script: install_tool.sh v1
set -euo pipefail
[[ ${1:-} == v1 ]] || { echo "install_tool.sh: expected the interface version v1" >&2 && exit 1; }
"$(dirname "$0")/../../dev" build program

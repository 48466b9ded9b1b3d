#!/usr/bin/env bash
# Copies the licences of what a wheel carries, on Debian. Usage: licences.sh FOLDER NANOBIND_FOLDER LIBRARY...
set -euo pipefail
folder=$1 nanobind=$2
compiled_in=(libeigen3-dev libboost-dev libxsimd-dev libxtensor-dev nlohmann-json3-dev libcli11-dev libprotozero-dev
  libtomlplusplus-dev)
linked=$(ldd "${@:3}" | awk '$2 == "=>" { sub("^/usr", "", $3); print "*" $3 }' | xargs dpkg-query --search | cut -d: -f1)
mkdir -p "$folder/common-licenses"
for package in "${compiled_in[@]}" libhdf5-dev $linked; do
  cp "/usr/share/doc/$package/copyright" "$folder/$package.txt"
done
cp /usr/share/common-licenses/* "$folder/common-licenses" # Those files refer to these.
cp "$nanobind"-*.dist-info/licenses/LICENSE "$folder/nanobind.txt"
sed '/\*\//q' "$nanobind/ext/robin_map/include/tsl/robin_map.h" >"$folder/robin-map.txt"

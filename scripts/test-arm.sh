#!/usr/bin/env bash
# Builds the fused back end for 64-bit Arm, and runs tests/nets/targets_agree.cpp under QEMU. It needs Debian or Ubuntu,
# and a conda tool for Arm's Highway.
set -euo pipefail
cd "$(dirname "$0")/.."
arm=$PWD/.env/arm

if ! hash aarch64-linux-gnu-g++ qemu-aarch64 2>/dev/null; then
  as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update
  "${as_root[@]}" apt-get install --yes --no-install-recommends g++-aarch64-linux-gnu qemu-user
fi
[[ -d $arm ]] || CONDA_SUBDIR=linux-aarch64 "$(scripts/find-conda.sh)" create --yes --quiet --prefix "$arm" --no-deps \
  --override-channels --channel conda-forge libhwy fmt libgcc libstdcxx

mkdir -p build-arm
printf '%s\n' nets/*.cpp nets/fused/*.cpp core/{archive,array,host,option,parallel,random,schedule,words}.cpp \
  tests/nets/targets_agree.cpp | xargs --max-procs="$(nproc)" -I{} sh -c \
  'ccache aarch64-linux-gnu-g++ -std=c++20 -O1 -ffunction-sections -DFMT_HEADER_ONLY -I. -Iinclude -isystem "$1/include" \
    -idirafter .env/include \
    -c "$2" -o "build-arm/$(echo "$2" | tr / _).o"' sh "$arm" {}
aarch64-linux-gnu-g++ build-arm/*.o -o build-arm/targets_agree -Wl,--gc-sections,--allow-shlib-undefined,-rpath,"$arm/lib" \
  -L"$arm/lib" -lhwy
# Graviton 2 has only NEON, and `max` has SVE too.
for cpu in neoverse-n1 max; do
  qemu-aarch64 -cpu "$cpu" -L /usr/aarch64-linux-gnu build-arm/targets_agree
done

#!/usr/bin/env bash
# Cross-compiles the kernel tests for 64-bit Arm, and runs them on emulated CPUs.
set -euo pipefail
cd "$(dirname "$0")/../.."
out=build/neon
mkdir -p "$out"

# fmt and doctest are used as headers alone, so the host's do.
compile=(aarch64-linux-gnu-g++ -std=c++20 -Wall -Wextra -Werror -Wno-missing-field-initializers
  -I. -Isim -Isim/include -Itests -idirafter /usr/include -DFMT_HEADER_ONLY -ffunction-sections)
"${compile[@]}" -O3 -march=armv8.2-a+dotprod -c sim/fast/kernel_neon_dot.cpp -o "$out/kernel.o"

# All else is one unit without optimisation, which builds fastest.
others=(tests/sim/kernels_test.cpp sim/core/layer.cpp sim/network/network.cpp sim/reference/*.cpp)
for file in sim/fast/*.cpp; do
  [[ $file == */kernel_* && $file != *portable* ]] || others+=("$file")
done
printf '#include "%s"\n' "${others[@]}" >"$out/others.cpp"
"${compile[@]}" -DDOCTEST_CONFIG_IMPLEMENT_WITH_MAIN "$out/others.cpp" "$out/kernel.o" \
  -static -Wl,--gc-sections -o "$out/kernels_test"

# The CPUs of the Raspberry Pi 5 and 4. Only the first has the dot-product instructions.
Q7_BEST_KERNEL=neon-dot Q7_RANDOM_NETWORKS=30 qemu-aarch64 -cpu cortex-a76 "$out/kernels_test"
Q7_BEST_KERNEL=portable Q7_RANDOM_NETWORKS=2 qemu-aarch64 -cpu cortex-a72 "$out/kernels_test"

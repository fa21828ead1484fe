#include "fast/kernels.h"

namespace q7::fast {

std::vector<Kernel> kernels_for_this_cpu() {
  std::vector<Kernel> kernels;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vnni"))
    kernels.push_back(avx512_vnni_kernel(run_panel_avx512_vnni));
  if (__builtin_cpu_supports("avx2")) kernels.push_back({"avx2", 1, run_panel_avx2});
#endif
  kernels.push_back({"portable", 1, run_panel_portable});
  return kernels;
}

}  // namespace q7::fast

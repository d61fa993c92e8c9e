#include <atomic>
#include <cstdlib>
#include <string>

#include "dafast/errors.hpp"
#include "kernels/kernels.hpp"

namespace dafast::kernels {

extern const InstructionSet baseline, avx2, avx512;

namespace {

const InstructionSet& choose() {
  const char* setting = std::getenv("DAFAST_ISA");
  const std::string limit = setting && *setting ? setting : "avx512";
  if (limit != "baseline" && limit != "avx2" && limit != "avx512") {
    throw InvalidInput("DAFAST_ISA is '" + limit + "'; it must be baseline, avx2 or avx512");
  }
#if defined(__x86_64__)
  __builtin_cpu_init();
  // F16C came before these two in every line of processors, and not every compiler can ask for it.
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#if defined(DAFAST_IMITATE_AVX512)
  const bool has_avx512 = true;
#else
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                          __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
#endif
  if (has_avx512 && limit == "avx512") return avx512;
  if (has_avx2 && limit != "baseline") return avx2;
#endif
  return baseline;
}

}  // namespace

const InstructionSet& active() {
  // A plain static would take a lock, which a fork could leave held for ever.
  static std::atomic<const InstructionSet*> chosen{nullptr};
  if (!chosen.load(std::memory_order_acquire)) chosen.store(&choose(), std::memory_order_release);
  return *chosen.load(std::memory_order_acquire);
}

}  // namespace dafast::kernels

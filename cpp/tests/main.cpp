#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdlib>
#include <string_view>

namespace {

/// Asks the CPU, not the library, so that a wrong choice of kernels fails instead of skipping.
bool cpu_lacks([[maybe_unused]] std::string_view instruction_set) {
#ifdef __x86_64__
  if (instruction_set == "avx2") return !__builtin_cpu_supports("avx2");
#ifndef DAFAST_IMITATE_AVX512
  if (instruction_set == "avx512") return !__builtin_cpu_supports("avx512vl");
#endif
#endif
  return false;
}

}  // namespace

int main(int argc, char** argv) {
  constexpr int kSkipped = 77;
  const char* forced = std::getenv("DAFAST_ISA");
  return forced && cpu_lacks(forced) ? kSkipped : doctest::Context(argc, argv).run();
}

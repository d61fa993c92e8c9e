#include "runtime/memory.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>

#include "runtime/message.hpp"

namespace dafast::detail {
namespace {

/// The number after `key` in a file of the kernel's, or `otherwise`.
double read_number(const char* path, const std::string& key, double otherwise) {
  std::ifstream file(path);
  for (std::string word; !key.empty() && file >> word && word != key;) {
  }
  double value;
  return file >> value ? value : otherwise;
}

double available_bytes() {
  const double page = sysconf(_SC_PAGESIZE);
  rlimit address_space{};
  getrlimit(RLIMIT_AS, &address_space);
  return std::min({
      1024 * read_number("/proc/meminfo", "MemAvailable:", sysconf(_SC_PHYS_PAGES) * page / 1024),
      read_number("/sys/fs/cgroup/memory.max", "", HUGE_VAL) -
          read_number("/sys/fs/cgroup/memory.stat", "anon", 0),
      static_cast<double>(address_space.rlim_cur) - page * read_number("/proc/self/statm", "", 0),
  });
}

}  // namespace

void require_memory(double bytes, const char* purpose, const char* remedy) {
  constexpr double kAlwaysTried = 128 << 20;  // Asking the system would slow small calls.
  if (bytes < kAlwaysTried) return;
  const double available = available_bytes();
  if (bytes <= available) return;
  const auto gib = [](double size) { return std::round(size / (1 << 30) * 100) / 100; };
  throw OutOfMemory(message(purpose, " needs ", gib(bytes), " GiB of memory, but ", gib(available),
                            " GiB is available. ", remedy));
}

void advise_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kHugePage = 2 << 20;
  if (bytes < 2 * kHugePage) return;
  const std::size_t skip = -reinterpret_cast<std::uintptr_t>(data) % kHugePage;
  madvise(static_cast<char*>(data) + skip, (bytes - skip) / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

}  // namespace dafast::detail

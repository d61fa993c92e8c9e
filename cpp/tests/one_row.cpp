// Projecting one row by LDA allocates nothing and starts no thread.

#include <doctest/doctest.h>

#include <atomic>
#include <filesystem>

#include "samples.hpp"

namespace {
std::atomic<long> allocations{0};
}

// Eigen, OpenMP and operator new all end in one of these.
#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define __SANITIZE_ADDRESS__ 1
#endif
#endif
extern "C" {
#ifdef __SANITIZE_ADDRESS__
void __sanitizer_malloc_hook(const volatile void*, std::size_t) { ++allocations; }
#else
void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);
void* __libc_memalign(std::size_t, std::size_t);
void* malloc(std::size_t size) noexcept { return ++allocations, __libc_malloc(size); }
void* calloc(std::size_t count, std::size_t size) noexcept {
  return ++allocations, __libc_calloc(count, size);
}
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return ++allocations, __libc_memalign(alignment, size);
}
#endif
}

namespace {

using namespace dafast;

auto running_threads() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

template <class In, class Out>
long allocations_to_project(const LinearModel& model, Index rows) {
  std::vector<In> x(rows * model.n_features(), 1);
  std::vector<Out> scores(rows * model.n_components());
  const long before = allocations;
  model.transform(view(x.data(), rows, model.n_features()),
                  view(scores.data(), rows, model.n_components()), {4});
  return allocations - before;
}

}  // namespace

TEST_CASE("one row") {
  const auto threads = running_threads();
  for (const auto& sample :
       {samples::blobs(300, 100, 10), samples::blobs(200, 70, 60), samples::blobs(20, 30001, 10)}) {
    CAPTURE(sample.d);
    // Freshly loaded, so that the first call counts too.
    const ModelFile file = from_bytes(to_bytes({fit_linear(sample.all(), {}, {1})}));
    const auto& model = std::get<LinearModel>(file.content);
    CHECK(allocations_to_project<double, double>(model, 1) == 0);
    CHECK(allocations_to_project<float, float>(model, 1) == 0);
    CHECK(allocations_to_project<float, double>(model, 1) == 0);
    CHECK(allocations_to_project<double, float>(model, 1) == 0);
  }
  CHECK(running_threads() == threads);

  // Both instruments do notice a batch.
  const LinearModel model = fit_linear(samples::blobs(300, 100, 10).all(), {}, {1});
  CHECK(allocations_to_project<double, double>(model, 20000) > 0);
  CHECK((running_threads() > threads) == build_info().openmp);
}

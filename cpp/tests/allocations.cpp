// Scoring one row allocates nothing and starts no thread. Nor do the fits of a decoding allocate.

#include <doctest/doctest.h>

#include <atomic>
#include <filesystem>

#include "c_handles.hpp"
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

/// Every scoring call of the C API, on one row.
template <class T>
long allocations_to_score(const dafast_model* model, dafast_type type) {
  std::int64_t d, classes, components, label;
  REQUIRE(dafast_model_shape(model, &d, &classes, &components) == DAFAST_OK);
  std::vector<T> x(d, 1), results(classes);
  const dafast_input row{x.data(), type, 1, d, 0, 0, nullptr, nullptr};
  const dafast_output scores{results.data(), type, 1, components, 0, 0};
  const dafast_output by_class{results.data(), type, 1, classes, 0, 0};
  const dafast_output decision{results.data(), type, 1, classes == 2 ? 1 : classes, 0, 0};
  const long before = allocations;
  dafast_status status = dafast_predict(model, &row, &label, 1, nullptr);
  status |= dafast_predict_proba(model, &row, &by_class, nullptr);
  status |= dafast_predict_log_proba(model, &row, &by_class, nullptr);
  status |= dafast_decision_function(model, &row, &decision, nullptr);
  if (components > 0) status |= dafast_transform(model, &row, &scores, nullptr);
  const long made = allocations - before;
  REQUIRE(status == DAFAST_OK);
  return made;
}

/// The same model, reading its columns in reverse, and predicting by costs.
Predictor with_columns_and_costs(const Predictor& plain) {
  const Index d = plain.n_features(), classes = plain.n_classes();
  std::vector<std::int64_t> columns(d);
  for (Index j = 0; j < d; ++j) columns[j] = d - 1 - j;
  Arrays arrays = plain.arrays();
  arrays["columns"] = {{d}, columns};
  arrays["costs"] = {{classes, classes}, std::vector<double>(classes * classes, 1)};
  return Predictor::from_arrays(arrays);
}

constexpr Index kRows = 180, kColumns = 16, kClasses = 3, kMostTimes = 64;

samples::Sample epochs() { return samples::blobs(kRows, kColumns * kMostTimes, kClasses); }

/// Adds to every channel some multiple of their mean. With -1, that is an average reference.
samples::Sample epochs_plus_mean(double multiple) {
  samples::Sample sample = epochs();
  for (Index i = 0; i < kRows * kMostTimes; ++i) {
    double* channels = &sample.values[i / kMostTimes * sample.d + i % kMostTimes];
    double mean = 0;
    for (Index j = 0; j < kColumns; ++j) mean += channels[j * kMostTimes] / kColumns;
    for (Index j = 0; j < kColumns; ++j) channels[j * kMostTimes] += multiple * mean;
  }
  return sample;
}

template <class Options>
long allocations_to_decode(const Options& model, Index times, Index permutations,
                           bool generalize = false, const samples::Sample& sample = epochs()) {
  const View<const double> first_time{sample.values.data(), kRows, kColumns, kColumns * kMostTimes,
                                      kMostTimes};
  std::vector<Index> halves[2];
  for (Index i = 0; i < kRows; ++i) halves[2 * i / kRows].push_back(i);
  DecodeOptions options;
  options.n_permutations = permutations;
  options.generalize = generalize;
  const long before = allocations;
  decode({first_time, sample.labels, kClasses}, {times, 1}, {{halves[0]}, {halves[1]}}, model,
         options, {1});
  return allocations - before;
}

}  // namespace

TEST_CASE("the fits of a decoding allocate nothing") {
  allocations_to_decode(LinearOptions{}, 16, 0);  // Whatever is set up once in a process.
  const auto check_batches = [](const auto& model) {
    CHECK(allocations_to_decode(model, 64, 0) == allocations_to_decode(model, 16, 0));
    CHECK(allocations_to_decode(model, 64, 12) == allocations_to_decode(model, 16, 12));
  };
  check_batches(LinearOptions{{0.1}});
  check_batches(QuadraticOptions{0.5, {0.1}});
  check_batches(QuadraticOptions{0, {0, {}, Shrinkage::Rule::ledoit_wolf_per_class}});
  const LinearOptions oas{{0, {}, Shrinkage::Rule::oas}};
  check_batches(oas);
  LinearOptions on_one_axis{{0.1}};
  on_one_axis.n_predict_components = 1;
  check_batches(on_one_axis);
  const QuadraticOptions rda{0.5, {0.1}};
  CHECK(allocations_to_decode(rda, 64, 2, true) == allocations_to_decode(rda, 16, 2, true));

  // Without shrinkage: channels that are strongly correlated, and ones that sum to zero.
  for (const samples::Sample& sample : {epochs_plus_mean(100), epochs_plus_mean(-1)}) {
    CHECK(allocations_to_decode(LinearOptions{}, 64, 12, false, sample) ==
          allocations_to_decode(LinearOptions{}, 16, 12, false, sample));
  }

  // Permutations that share a decomposition have lists of rows, which all the slices use.
  for (const LinearOptions& model : {LinearOptions{{0.1}}, oas}) {
    const auto for_more_permutations = [&](Index times) {
      return allocations_to_decode(model, times, 480) - allocations_to_decode(model, times, 48);
    };
    CHECK(for_more_permutations(64) == for_more_permutations(16));
    CHECK(for_more_permutations(1) < 2 * (480 - 48));  // The fits, in two splits.
  }
}

TEST_CASE("from C, every kind of model scores one row without allocating, once it has done so") {
  for (const auto& sample : {samples::blobs(300, 100, 10), samples::blobs(60, 5, 2)}) {
    for (const ModelFile& file : samples::fit_each(sample.all(), {1})) {
      for (const Predictor& predictor :
           {file.predictor(), with_columns_and_costs(file.predictor())}) {
        CAPTURE(file.content.index());
        CAPTURE(predictor.arrays().count("costs"));
        const c::Model model = c::model_of({predictor});
        allocations_to_score<double>(model.get(), DAFAST_FLOAT64);
        allocations_to_score<float>(model.get(), DAFAST_FLOAT32);
        CHECK(allocations_to_score<double>(model.get(), DAFAST_FLOAT64) == 0);
        CHECK(allocations_to_score<float>(model.get(), DAFAST_FLOAT32) == 0);
      }
    }
  }
}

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

// Threads, sharing and cancelling.

#include <algorithm>
#include <thread>

#ifdef _OPENMP
#include <omp.h>
#endif

#include "plain.hpp"

namespace {

/// Large enough for every model to use several threads.
const Sample sample = blobs(901, 131, 3);

struct Cancelled {};

}  // namespace

TEST_CASE("build_info names the instruction set that DAFAST_ISA forces") {
  const BuildInfo info = build_info();
  if (const char* forced = std::getenv("DAFAST_ISA")) CHECK(info.instruction_set == forced);
#ifdef _OPENMP
  CHECK(info.openmp);
  CHECK(info.threads >= 1);
  CHECK(info.threads <= omp_get_max_threads());  // It is less under a CPU quota.
#else
  CHECK(!info.openmp);
  CHECK(info.threads == 1);
#endif
}

#ifdef _OPENMP
TEST_CASE("a thread count that was set in OpenMP is used, whatever the CPU quota") {
  const int before = omp_get_max_threads();
  for (const int threads : {1, omp_get_num_procs() + 1}) {
    omp_set_num_threads(threads);
    CHECK(build_info().threads == threads);
  }
  omp_set_num_threads(before);
}
#endif

TEST_CASE("thread counts agree to rounding, and each repeats its own bits") {
  const std::vector<ModelFile> serial = fit_each(sample.all(), {1});
  const std::vector<ModelFile> threaded = fit_each(sample.all(), {3});
  const std::vector<ModelFile> again = fit_each(sample.all(), {3});
  for (std::size_t i = 0; i < serial.size(); ++i) {
    CAPTURE(i);
    CHECK((to_bytes(threaded[i]) == to_bytes(again[i])));
    CHECK(error(probabilities(threaded[i].classifier(), sample.X(), {2}),
                probabilities(serial[i].classifier(), sample.X(), {1})) < 1e-9);
  }
}

TEST_CASE("one model serves many threads, also inside the caller's parallel region") {
  constexpr int kCallers = 4;
  const std::vector<float> floats(sample.values.begin(), sample.values.end());
  for (const ModelFile& file : fit_each(sample.rows(0, 300))) {
    // Float rows make a fresh model prepare its float weights, which the callers race to do.
    const auto score = [&](const ModelFile& shared) -> Matrix {
      Eigen::MatrixXf out(400, 3);
      shared.classifier().predict_proba(view(floats.data(), 400, sample.d), view(out), {2});
      return out.cast<double>();
    };
    const ModelFile for_team = from_bytes(to_bytes(file));
    const ModelFile for_threads = from_bytes(to_bytes(file));
    std::vector<Matrix> results(2 * kCallers);
#ifdef _OPENMP
#pragma omp parallel for num_threads(kCallers)
#endif
    for (int i = 0; i < kCallers; ++i) results[i] = score(for_team);
    std::vector<std::thread> callers;
    for (int i = kCallers; i < 2 * kCallers; ++i)
      callers.emplace_back([&, i] { results[i] = score(for_threads); });
    for (std::thread& caller : callers) caller.join();
    const Matrix expected = score(file);
    for (const Matrix& result : results) CHECK(error(result, expected) == 0);
  }
}

TEST_CASE("throwing from progress stops the call early and leaves the library usable") {
  // A view that repeats one row makes work that would take minutes, in little memory.
  const Index n = 10'000'000;
  const View<const double> endless{sample.values.data(), n, sample.d, 0, 1};
  const KernelModel model = fit_kernel(sample.all());
  const Matrix expected = transform(model, sample.rows(0, 50).X);
  constexpr std::int64_t kUnwritten = -1;
  for (const int threads : {1, 3}) {
    std::vector<std::int64_t> labels(n, kUnwritten);
    std::vector<std::thread::id> reporters;
    const auto progress = [&](double share) {
      CHECK((share >= 0 && share <= 1));
      reporters.push_back(std::this_thread::get_id());
      if (reporters.size() == 2) throw Cancelled{};
    };
    CHECK_THROWS_AS(model.predict(endless, {labels.data(), n}, {threads, progress}), Cancelled);
    CHECK(std::count(labels.begin(), labels.end(), kUnwritten) > n / 2);
    CHECK(reporters == std::vector(2, std::this_thread::get_id()));
    CHECK(error(transform(model, sample.rows(0, 50).X), expected) == 0);
  }
}

TEST_CASE("a cancelled update leaves the statistics as they were") {
  const Sample wide = blobs(4, 1000, 2);
  const std::vector<std::int32_t> labels(1'000'000);
  const View<const double> endless{wide.values.data(), Index(labels.size()), wide.d, 0, 1};
  ClassStatistics statistics = ClassStatistics().update(wide.all());
  const std::string before = to_bytes({statistics});
  CHECK_THROWS_AS(statistics.update({endless, labels, 2}, {2, [](double) { throw Cancelled{}; }}),
                  Cancelled);
  CHECK((to_bytes({statistics}) == before));
}

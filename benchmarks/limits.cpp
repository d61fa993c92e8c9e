// One core's two limits. machine.py compiles this for the host and runs it on every thread at once.
#include <cstddef>

#if defined(__AVX512F__)
constexpr int kLanes = 8;
#elif defined(__AVX__)
constexpr int kLanes = 4;
#else
constexpr int kLanes = 2;
#endif
using Vector = double __attribute__((vector_size(8 * kLanes), aligned(8)));

// Enough independent chains to hide the latency of an FMA, and few enough for 16 registers.
constexpr int kChains = 12;

static volatile double sink;

static void keep(const Vector* chains, int count) {
  Vector total = {};
  for (int c = 0; c < count; ++c) total += chains[c];
  for (int lane = 0; lane < kLanes; ++lane) sink = total[lane];
}

/// Returns the number of floating-point operations done.
extern "C" double multiply_add(std::size_t steps) {
  Vector chains[kChains];
  const double factor = 0.5 + 0 * sink;
  for (int c = 0; c < kChains; ++c) chains[c] = Vector{} + double(c);
  for (std::size_t step = 0; step < steps; ++step) {
    for (Vector& chain : chains) chain = chain * factor + factor;
  }
  keep(chains, kChains);
  return 2.0 * kLanes * kChains * steps;
}

/// Returns the number of bytes read. Several streams keep more loads in flight than one.
extern "C" double read_all(const double* values, std::size_t count, std::size_t passes) {
  constexpr int kStreams = 8;
  const auto* vectors = reinterpret_cast<const Vector*>(values);
  const std::size_t length = count / kLanes / kStreams - 1;  // Odd, to spread over cache sets.
  Vector sums[kStreams] = {};
  for (std::size_t pass = 0; pass < passes; ++pass) {
    for (std::size_t i = 0; i < length; ++i) {
      for (int s = 0; s < kStreams; ++s) sums[s] += vectors[s * length + i];
    }
  }
  keep(sums, kStreams);
  return double(sizeof(Vector)) * kStreams * length * passes;
}

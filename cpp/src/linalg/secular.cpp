// The eigenvalues of diag(poles) + z z' are the roots of the secular equation
//
//     f(x) = 1 + sum of weights[i] / (poles[i] - x) = 0,   where weights = z^2.
//
// f rises from minus to plus infinity between two poles, so one root lies in each gap, and the
// last lies beyond the last pole. Newton's method does badly beside a pole. Instead each step
// models f by a constant and two poles, those nearest the root, each of which stands in for all
// the poles on its side (Li's "middle way"). The root of the model is that of a quadratic.

#include "linalg/secular.hpp"

#include <cmath>

namespace dafast::detail {
namespace {

/// Four steps are usual. The slowest roots halve their distance to a pole some fifty times.
constexpr int kMostSteps = 400;
/// The rounding in f, as a share of the sum of its terms' magnitudes.
constexpr double kRounding = 4 * kEpsilon;
/// Spares small merges the clock, and takes milliseconds in the largest.
constexpr Index kRootsPerCheckpoint = 256;

struct Root {
  double origin;
  double offset;
};

/// The terms of f at some x: those of the poles before a split, and those of the rest.
struct Terms {
  kernels::PoleSums left;
  kernels::PoleSums right;

  double f() const { return 1 + left.value + right.value; }
  double noise() const { return kRounding * (1 + std::abs(left.value) + std::abs(right.value)); }
};

Terms terms_at(const Vector& poles, const Vector& weights, Index split, Root x) {
  const auto sum_poles = kernels::active().sum_poles;
  const Index rest = poles.size() - split;
  return {sum_poles(poles.data(), weights.data(), split, x.origin, x.offset),
          sum_poles(poles.data() + split, weights.data() + split, rest, x.origin, x.offset)};
}

/// The next offset, from a model that has the value and slope of f at the present one. Its poles
/// are the origin and another, `gap` from it. Its root lies between them, or else is the one
/// `beyond` both.
double root_of_model(const Terms& terms, double offset, double gap, bool beyond) {
  const double near_slope = gap > 0 ? terms.left.slope : terms.right.slope;
  const double far_slope = gap > 0 ? terms.right.slope : terms.left.slope;
  // The model is constant - near / t + far / (gap - t).
  const double near = near_slope * offset * offset;
  const double far = far_slope * (gap - offset) * (gap - offset);
  const double constant = terms.f() + near_slope * offset - far_slope * (gap - offset);
  // It vanishes where constant t^2 - b t + near gap = 0. Each formula is free of cancellation.
  const double b = constant * gap + near + far;
  const double skew = constant * gap - near + far;
  const double radical = std::sqrt(skew * skew + 4 * near * far);
  if (beyond) return b > 0 ? (b + radical) / (2 * constant) : 2 * near * gap / (b - radical);
  return b > 0 ? 2 * near * gap / (b + radical) : (b - radical) / (2 * constant);
}

/// The root that follows pole j.
Root find_root(const Vector& poles, const Vector& weights, Index j) {
  if (poles.size() == 1) return {poles[0], weights[0]};
  const bool beyond = j + 1 == poles.size();
  const Index split = beyond ? j : j + 1;
  double gap = beyond ? poles[j - 1] - poles[j] : poles[j + 1] - poles[j];
  // The offset lies between these. The last is at most the sum of the weights.
  double low = 0;
  double high = beyond ? 2 * weights.sum() : gap;
  Root x{poles[j], high / 2};
  Terms terms = terms_at(poles, weights, split, x);
  if (!beyond && terms.f() < 0) {  // The root is nearer the next pole.
    x = {poles[j + 1], -gap / 2};
    gap = -gap;
    low = gap;
    high = 0;
  }
  for (int step = 0; step < kMostSteps; ++step) {
    if (terms.f() < 0) {
      low = x.offset;
    } else {
      high = x.offset;
    }
    const double next = root_of_model(terms, x.offset, gap, beyond);
    const bool inside = low < next && next < high;
    const bool at_root = std::abs(terms.f()) <= terms.noise();
    const bool cornered = high - low <= kRounding * std::abs(x.offset);
    if (at_root || cornered || next == x.offset) return {x.origin, inside ? next : x.offset};
    x.offset = inside ? next : (low + high) / 2;
    terms = terms_at(poles, weights, split, x);
  }
  fail<SingularMatrix>("the eigen-solve did not converge");
}

/// The weight of pole i for which the roots are exact, by Loewner's formula. Vectors made from the
/// given weights would not be orthogonal where roots are close (Gu and Eisenstat).
double exact_weight(const Vector& poles, const SecularRoots& roots, Index i) {
  const auto to_roots = roots.origins - poles[i] + roots.offsets;
  const auto ratios = to_roots / (poles - poles[i]);
  return ratios.head(i).prod() * to_roots(i) * ratios.tail(poles.size() - 1 - i).prod();
}

}  // namespace

SecularRoots solve_secular(const Vector& poles, const Vector& z) {
  const Index order = poles.size();
  const Vector weights = z.square();
  const double work = kSecularWorkPerTerm * order * order;
  SecularRoots roots{Vector(order), Vector(order), Vector(order)};
  parallel_ranges(order, 1, work, [&](Index first, Index last) {
    for (Index j = first; j < last; ++j) {
      const Root root = find_root(poles, weights, j);
      roots.origins[j] = root.origin;
      roots.offsets[j] = root.offset;
      if ((j + 1) % kRootsPerCheckpoint == 0) checkpoint();
    }
  });
  parallel_ranges(order, 1, work, [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) {
      roots.exact_z[i] = std::copysign(std::sqrt(exact_weight(poles, roots, i)), z[i]);
      if ((i + 1) % kRootsPerCheckpoint == 0) checkpoint();
    }
  });
  return roots;
}

}  // namespace dafast::detail

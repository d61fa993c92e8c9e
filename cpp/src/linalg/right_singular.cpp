// The singular values and right singular vectors of a matrix, from its smaller square.

#include "linalg/graded_spectrum.hpp"

namespace dafast::detail {
namespace {

/// A direction with a smaller share of the largest eigenvalue has lost four digits or more,
constexpr double kWeak = 1e-4;
/// nearly all of them to directions whose eigenvalues are this many times its own.
constexpr double kStronger = 1e3;

/// A product with Z magnifies the rounding in weak directions by the strong ones. This takes the
/// strong ones back out.
void clean_weak_directions(Spectrum& spectrum) {
  const Vector& values = spectrum.values;
  for (Index i = spectrum.count_above(kWeak * values[0]); i < values.size(); ++i) {
    auto weak = spectrum.vectors.row(i);
    for (Index j = 0; values[j] > kStronger * values[i]; ++j)
      weak -= weak.dot(spectrum.vectors.row(j)) * spectrum.vectors.row(j);
    weak.normalize();
  }
}

}  // namespace

Spectrum right_singular(const Matrix& z, double relative) {
  if (z.size() == 0) return {Vector(0), Matrix(0, z.cols())};
  // The eigen-solve is on the smaller side.
  const bool wide = z.cols() > z.rows();
  const View<const double> tall = wide ? transposed(view(z)) : view(z);
  const Matrix square = gram(tall);
  const double cut = relative * relative;
  GradedSpectrum graded(square, cut * square.diagonal().maxCoeff());
  while (!graded.is_resolved())
    graded.refine(gram(transposed(view(product(view(graded.unresolved()), transposed(tall))))));
  Spectrum spectrum = std::move(graded.spectrum);
  spectrum.truncate(spectrum.count_above(cut * std::max(spectrum.values[0], 0.0)));
  if (spectrum.values.size() == 0) return {Vector(0), Matrix(0, z.cols())};
  if (!wide) return spectrum;
  spectrum.vectors = scale_rows(product(spectrum.vectors, z), spectrum.values.rsqrt());
  clean_weak_directions(spectrum);
  return spectrum;
}

}  // namespace dafast::detail

// Statistics that were computed elsewhere.

#include <cmath>

#include "linalg/cholesky.hpp"
#include "statistics/statistics.hpp"

namespace dafast {
namespace {

using namespace detail;

/// Whether a matrix whose entries have the relative rounding `epsilon` can be a scatter.
bool is_semidefinite(const Matrix& matrix, double epsilon) {
  const double slack = std::sqrt(epsilon);  // Far more than the rounding of a sum of products.
  const Vector variances = matrix.diagonal().transpose();
  if ((variances < 0).any()) return false;
  const Vector spreads = variances.sqrt();
  for (Index i = 0; i < matrix.rows(); ++i) {
    const auto row = matrix.row(i).array();
    const auto largest = spreads[i] * spreads;
    const auto asymmetry = (row - matrix.col(i).transpose().array()).abs();
    if ((asymmetry > slack * largest || row.abs() > 2 * largest).any()) return false;
  }
  return Cholesky(matrix, inverse_or_zero(spreads), Vector::Constant(matrix.rows(), slack))
      .factor();
}

std::shared_ptr<Statistics> statistics_of(const Moments& moments) {
  const Index classes = moments.counts.size, d = moments.means.cols;
  check_structure(moments.means, "means");
  check_structure(moments.scatter, "scatter");
  require(moments.means.rows == classes && classes > 0 && d > 0 && moments.scatter.cols == d &&
              (moments.scatter.rows == d || moments.scatter.rows == classes * d),
          "for ", classes, " classes, means is ", moments.means.rows, " x ", d,
          " and the scatter is ", moments.scatter.rows, " x ", moments.scatter.cols);
  check_finite(moments.means, "means");
  check_finite(moments.scatter, "scatter");

  auto s = std::make_shared<Statistics>();
  s->per_class = s->by_class = moments.scatter.rows == classes * d;
  s->resize(classes, d);
  s->counts = to_vector(moments.counts);
  require(s->counts.sum() < 1e100 && (s->counts >= 0).all(),
          "counts must be finite and not negative");
  s->squared_weights = s->counts;
  s->rows = s->counts.ceil();
  s->means = read_matrix(moments.means);
  s->type_epsilon = precision_of(moments.means);
  s->float32_products = moments.scatter.scalar == Scalar::float32;
  s->only_float32 = s->float32_products && moments.means.scalar == Scalar::float32;
  for (Index k = 0; k < Index(s->scatters.size()); ++k) {
    Matrix& square = s->scatters[k].square;
    square = read_matrix(row_range(moments.scatter, k * d, d));
    if (is_semidefinite(square, precision_of(moments.scatter))) continue;
    if (s->by_class)
      fail("the covariance of class ", Label{k}, " is not symmetric and positive semidefinite");
    fail("the within-class scatter is not symmetric and positive semidefinite");
  }
  for (const Index k : where(s->counts == 0)) {
    s->means.row(k).setZero();
    if (s->by_class) s->scatters[k] = {};
  }
  return s;
}

}  // namespace

ClassStatistics ClassStatistics::from_moments(const Moments& moments, const Execution& execution) {
  const Scope scope(execution);
  return ClassStatistics(statistics_of(moments));
}

ClassStatistics ClassStatistics::from_moments(Span<const double> counts, const Input& means,
                                              const Input& covariances) {
  require(covariances.rows == counts.size * means.cols, "for ", counts.size, " classes, means is ",
          means.rows, " x ", means.cols, " and covariances is ", covariances.rows, " x ",
          covariances.cols);
  const std::shared_ptr<Statistics> s = statistics_of({counts, means, covariances});
  for (Index k = 0; k < counts.size; ++k) s->scatters[k].square *= counts[k];
  return ClassStatistics(s);
}

}  // namespace dafast

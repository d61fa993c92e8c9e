// Statistics from the sums of a pass over the rows that the caller made.

#include <cmath>

#include "dafast/sums.hpp"
#include "linalg/product.hpp"
#include "rows/precision.hpp"
#include "statistics/row_pass.hpp"

namespace dafast {
namespace {

using namespace detail;

void check_sums(const ShiftedSums& sums) {
  const Index classes = sums.counts.size, d = sums.shifts.cols;
  require(
      classes > 0 && d > 0 && sums.squared_weights.size == classes && sums.rows.size == classes,
      "the sums need a column, and one count, squared weight and number of rows for each class");
  const Vector rows = to_vector(sums.rows), counts = to_vector(sums.counts);
  require((rows >= 0 && rows < kInfinity).all() && rows.sum() > 0,
          "the numbers of rows must be finite and not negative, and one must be positive");
  require(counts.sum() < 1e100 && (rows > 0).select(counts > 1e-100, counts == 0).all(),
          "sample_weight is too large or too small to square; rescale it");
  const auto check = [&](const Input& part, const char* name, Index expected) {
    check_structure(part, name);
    require(part.rows == expected && part.cols == d, name, " is ", part.rows, " x ", part.cols,
            " but it must be ", expected, " x ", d);
  };
  check(sums.shifts, "shifts", classes);
  check(sums.residuals, "residuals", classes);
  check(sums.squares, "squares", sums.per_class ? (rows > 0).count() * d : d);
  if (sums.sample.rows > 0) check(sums.sample, "sample", Recording::positions(rows.sum()).size());
}

/// Turns the sums of squares about the shifts into scatters about the means, which lie at the
/// shifts plus `s.corrections`. Returns false if too much cancelled.
bool set_scatters(Statistics& s, const Input& squares) {
  const double most = s.float32_products ? float32::kMostCancellation : kMostCancellation;
  const Matrix offsets = scale_rows(s.corrections, s.counts.sqrt());
  const Index d = s.features(), members = s.by_class ? 1 : s.classes();
  Index first = 0;
  for (const Index k : s.by_class ? where(s.rows > 0) : Indices{0}) {
    Matrix& square = s.scatters[k].square;
    square = read_matrix(row_range(squares, first, d));
    first += d;
    const Vector about_shifts = square.diagonal().transpose();
    add_gram(view(offsets.middleRows(k, members)), square, Update::subtract);
    const Vector about_means = square.diagonal().transpose();
    if (!about_shifts.allFinite() || !(about_shifts <= most * about_means).all()) return false;
    checkpoint();
  }
  return true;
}

/// Whether every column's squares were far from overflow and underflow.
bool kept_squares(const Statistics& s) {
  const Vector spreads = (s.within().diagonal() / s.counts.sum()).sqrt();
  const Vector magnitudes = spreads.max(s.means.array().abs().colwise().maxCoeff())
                                .max(s.corrections.array().abs().colwise().maxCoeff());
  if (s.float32_products && !float32::kept_squares(magnitudes)) return false;
  return std::all_of(magnitudes.begin(), magnitudes.end(), is_ordinary);
}

}  // namespace

std::vector<Index> rows_to_sample(Index n_rows) { return Recording::positions(n_rows); }

std::optional<ClassStatistics> statistics_from_sums(const ShiftedSums& sums,
                                                    const Execution& execution) {
  const Scope scope(execution);
  check_sums(sums);
  const auto s = std::make_shared<Statistics>();
  s->per_class = s->by_class = sums.per_class;
  s->float32_products = sums.float32_products;
  s->resize(sums.counts.size, sums.shifts.cols);
  s->counts = to_vector(sums.counts);
  s->squared_weights = to_vector(sums.squared_weights);
  s->rows = to_vector(sums.rows);
  s->means = read_matrix(sums.shifts);
  for (const Index k : where(s->rows == 0)) s->means.row(k).setZero();
  s->corrections = scale_rows(read_matrix(sums.residuals), inverse_or_zero(s->counts));
  if (!s->means.allFinite() || !set_scatters(*s, sums.squares) || !kept_squares(*s)) return {};

  const Vector no_step = Vector::Zero(s->features());
  for (Index k = 0; k < s->classes(); ++k) s->move_mean(k, no_step);  // Rounds shift plus offset.
  if (sums.sample.rows > 0) {
    s->type_epsilon = precision_of(sums.sample);
    s->only_float32 = sums.sample.scalar == Scalar::float32;
    s->recording = Recording::of(sums.sample, all_rows(sums.sample.rows), s->rows.sum());
  }
  return ClassStatistics(s);
}

}  // namespace dafast

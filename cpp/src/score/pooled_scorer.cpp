#include "score/pooled_scorer.hpp"

#include "linalg/product.hpp"
#include "score/batches.hpp"
#include "score/gaussian_scorer.hpp"

namespace dafast::detail {
namespace {

Matrix apply(const Gaussian<double>& map, Matrix centred) {
  if (map.scale.size() > 0) centred = scale_columns(std::move(centred), map.scale);
  return map.weights.rows() > 0 ? product_transposed(centred, map.weights) : centred;
}

/// That saves a pass over the rows. In extreme units the weights would overflow, and it is left.
void move_scale_into_weights(Gaussian<double>& map) {
  if (map.weights.rows() == 0) return;
  Matrix scaled = scale_columns(map.weights, map.scale);
  if (!scaled.allFinite()) return;
  map.weights = std::move(scaled);
  map.scale.resize(0);
}

/// What the classes' own squares add to their outputs.
Vector half_squares(const Matrix& means, bool is_subtracted) {
  return squared_row_norms(means) * (is_subtracted ? 0.5 : -0.5);
}

}  // namespace

PooledScorer::PooledScorer(const std::vector<Gaussian<double>>& gaussians, const Matrix& means,
                           const Vector& bias, bool whitening_suits_float32)
    : exact_{gaussians[0].mean, {}, bias, {}, {}}, features_(means.cols()) {
  for (const Gaussian<double>& gaussian : gaussians) {
    const bool is_low_rank = gaussian.metric == Metric::low_rank;
    if (is_low_rank) {
      add_term({Metric::general, gaussian.mean, gaussian.correction, gaussian.scale, {}}, means,
               false);
    }
    if (gaussian.weights.rows() > 0) add_term(gaussian, means, is_low_rank);
  }

  // |z|^2 + |m|^2 - 2 z.m is off by the rounding of its terms, which is 1e-10 at this size.
  constexpr double kFarthestForProducts = 1e5;
  double farthest = 0;
  for (const Term<double>& term : exact_.terms)
    farthest = std::max(farthest, squared_row_norms(term.means).maxCoeff());
  by_differences_ = farthest > kFarthestForProducts;
  float32_suffices_ =
      whitening_suits_float32 && !by_differences_ && float32::suits_distances(farthest, most_rows_);
  for (Term<double>& term : exact_.terms) {
    if (by_differences_) {  // Their squares are to be halved.
      term.map.scale *= std::sqrt(0.5);
      term.means *= std::sqrt(0.5);
    } else {
      exact_.bias += half_squares(term.means, term.is_subtracted);
    }
    term.means = side_by_side(term.means, Matrix::Ones(outputs(), 1));
    move_scale_into_weights(term.map);
    if (term.map.scale.size() > 0) scaled_rows_ = features_;
  }
  if (can_write_distances()) pack_means(exact_.terms[0].means, exact_.bias, exact_);
}

void PooledScorer::add_term(Gaussian<double> map, const Matrix& means, bool is_subtracted) {
  map.mean.setZero();
  Matrix mapped = apply(map, means);
  most_rows_ = std::max(most_rows_, map.weights.rows());
  const double work_per_weight = map.metric == Metric::triangular ? 1 : 2;
  row_work_ +=
      work_per_weight * map.weights.size() + 2 * mapped.size() + kElementWork * mapped.cols() / 2;
  exact_.terms.push_back({std::move(map), std::move(mapped), is_subtracted});
}

bool PooledScorer::can_write_distances() const {
  // With more, finishing the distances apart from the product is a small part of the time.
  constexpr Index kMostDimensions = 128;
  if (by_differences_ || exact_.terms.size() != 1) return false;
  const Index dimensions = exact_.terms[0].means.cols() - 1;
  // Padding fewer classes to whole vectors would waste more than is saved.
  const Index fewest_classes = 2 * loops_for<double>().vector_lanes;
  return dimensions <= kMostDimensions && outputs() >= fewest_classes;
}

template <class T>
void PooledScorer::pack_means(const Matrix& means, const Vector& bias, Terms<T>& sum) const {
  const Matrix points = -2 * means.leftCols(means.cols() - 1);
  sum.strips = Buffer<T>::zeros(Buffer<T>::padded(outputs()) * points.cols());
  loops_for<T>().pack_strips(source_of(view(points)), sum.strips.data());
  sum.squares = Buffer<T>::zeros(Buffer<T>::padded(outputs()));
  for (Index k = 0; k < outputs(); ++k) sum.squares.data()[k] = -2 * bias[k];
}

const PooledScorer::Terms<float>& PooledScorer::rounded() const {
  return rounded_.get([this] {
    // The rows are centred about the rounded centre, so the means move with it.
    const Matrix shift = (exact_.centre - float32::rounded(exact_.centre)).matrix();
    Terms<float> copy{exact_.centre.cast<float>(), {}, {}, {}, {}};
    Vector bias = exact_.bias;
    for (const Term<double>& term : exact_.terms) {
      Matrix means = term.means;
      auto mapped = means.leftCols(means.cols() - 1);
      bias -= half_squares(mapped, term.is_subtracted);
      mapped.rowwise() += apply(term.map, shift).row(0);
      bias += half_squares(mapped, term.is_subtracted);
      copy.terms.push_back({in_float32(term.map), means.cast<float>(), term.is_subtracted});
      if (can_write_distances()) pack_means(means, bias, copy);
    }
    copy.bias = bias.cast<float>();
    return copy;
  });
}

const PooledScorer::RowTerm& PooledScorer::row_term(Index number) const {
  const auto make = [this] {
    std::vector<RowTerm> terms;
    for (const Term<double>& term : exact_.terms)
      terms.push_back(
          {{term.map.weights, term.map.metric == Metric::triangular}, {term.means, false}});
    return terms;
  };
  return row_terms_.get(make)[number];
}

bool PooledScorer::allows_float32(const Input& X) const {
  return float32_suffices_ && X.rows >= float32::kFewestLanes;
}

void PooledScorer::prepare(const Input&, bool in_float32) const {
  if (in_float32) rounded();
}

/// The batch's scratch starts with its centred rows. The result has room for one more row.
template <class T>
kernels::Panel<T> PooledScorer::map_rows(const Batch<T>& batch, const Terms<T>& sum,
                                         Index term) const {
  const Gaussian<T>& map = sum.terms[term].map;
  const Index stride = batch.out.stride, lanes = batch.out.lanes;
  kernels::Panel<T> mapped{batch.scratch, stride, features_, lanes};
  T* const scaled = batch.scratch + features_ * stride;
  if (map.scale.size() > 0) {
    loops_for<T>().standardize(mapped, map.mean.data(), map.correction.data(), map.scale.data(),
                               scaled);
    mapped.data = scaled;
  }
  if (map.weights.rows() == 0) return mapped;
  const kernels::Panel<T> whitened{scaled + scaled_rows_ * stride, stride, map.weights.rows(),
                                   lanes};
  if (RowWeights::suit(mapped)) {
    row_term(term).map.multiply(mapped, whitened);
  } else {
    apply_weights(map, mapped, whitened, batch.prefetch);
  }
  return whitened;
}

template <class T>
bool PooledScorer::score(const Batch<T>& batch, const Terms<T>& sum) const {
  const kernels::Loops<T>& loops = loops_for<T>();
  const Index stride = batch.out.stride;
  if (!read_lanes<T>(batch.rows, sum.centre.data(), batch.scratch, stride)) return false;
  loops.fill(batch.out, sum.bias.data());
  for (std::size_t term = 0; term < sum.terms.size(); ++term) {
    const MatrixOf<T>& means = sum.terms[term].means;
    const bool is_subtracted = sum.terms[term].is_subtracted;
    kernels::Panel<T> mapped = map_rows(batch, sum, term);
    if (by_differences_) {
      const Update update = is_subtracted ? Update::add : Update::subtract;
      loops.distances(operands_of(view(means.leftCols(mapped.rows)), view_of(mapped),
                                  view_of(batch.out), {update}),
                      kernels::Distance::squared_euclidean);
      continue;
    }
    // The column of ones passes this last row on to every class.
    T* const own_squares = mapped.data + mapped.rows * stride;
    std::fill_n(own_squares, stride, T{0});
    loops.add_squares(mapped, -0.5, own_squares);
    mapped.rows += 1;
    const Update update = is_subtracted ? Update::subtract : Update::add;
    if (RowWeights::suit(mapped)) {
      row_term(term).means.multiply(mapped, batch.out, update);
    } else {
      multiply(view(means), view_of(mapped), view_of(batch.out),
               {update, Shape::full, batch.prefetch});
    }
  }
  return true;
}

template bool PooledScorer::score(const Batch<double>&, const Terms<double>&) const;
template bool PooledScorer::score(const Batch<float>&, const Terms<float>&) const;

template <class T>
bool PooledScorer::write_distances(const Input& X, const Output& out, const Terms<T>& sum) const {
  const auto step = [&](const Batch<T>& batch, Index first) {
    const Index stride = batch.out.stride, lanes = batch.out.lanes;
    if (!read_lanes<T>(batch.rows, sum.centre.data(), batch.scratch, stride)) return false;
    const kernels::Panel<T> mapped = map_rows(batch, sum, 0);
    T* const squares = mapped.data + mapped.rows * stride;
    std::fill_n(squares, stride, T{0});
    loops_for<T>().add_squares(mapped, 1, squares);
    if (!std::isfinite(Eigen::Map<VectorOf<T>>(squares, lanes).sum())) return false;
    const kernels::Panel<T> distances{static_cast<T*>(out.data) + first * out.row_stride,
                                      out.row_stride, lanes, outputs()};
    loops_for<T>().write_distances(
        {mapped, squares, sum.strips.data(), sum.squares.data(), distances});
    return true;
  };
  return for_batches<T>(*this, X, step) == X.rows;
}

/// Without a batch, whose empty lanes would crowd the weights out of the cache.
bool PooledScorer::write_row_distances(const Input& row, const Output& out) const {
  if (by_differences_ || exact_.terms.size() != 1 || scaled_rows_ > 0) return false;
  const Index rank = most_rows_;
  const Scratch memory((features_ + rank + 1 + outputs()) * sizeof(double), true);
  Eigen::Map<Vector> centred(memory.as<double>(), features_);
  Eigen::Map<Vector> whitened(centred.data() + features_, rank + 1);
  Eigen::Map<Vector> scores(whitened.data() + rank + 1, outputs());
  const auto as_lane = [](double* values, Index count) {
    return kernels::Panel<double>{values, 1, count, 1};
  };

  read_rows(row, centred.data(), features_);
  centred -= exact_.centre;
  row_term(0).map.multiply(as_lane(centred.data(), features_), as_lane(whitened.data(), rank));
  whitened[rank] = -0.5 * whitened.head(rank).square().sum();
  scores = exact_.bias;
  row_term(0).means.multiply(as_lane(whitened.data(), rank + 1), as_lane(scores.data(), outputs()),
                             Update::add);
  scores = (scores >= 0).select(0.0, -2 * scores);
  return write(view(scores.data(), 1, outputs()), out, 0, 0);
}

bool PooledScorer::write_distances(const Input& X, const Output& out) const {
  if (X.rows == 1 && write_row_distances(X, out)) return true;
  if (!can_write_distances() || X.rows == 0 || out.col_stride != 1) return false;
  if (out.scalar == Scalar::float64) return write_distances(X, out, exact_);
  return float32::suits_scoring(X) && allows_float32(X) && write_distances(X, out, rounded());
}

}  // namespace dafast::detail

#include "decode/leading_axes.hpp"

#include "linalg/small_orders.hpp"

namespace dafast::detail {

LeadingAxes::LeadingAxes(Index classes, Index most_columns, Index kept)
    : kept_(kept),
      priors_(classes),
      centre_(most_columns),
      common_(most_columns),
      values_(classes),
      means_(classes, most_columns),
      weights_(classes, most_columns),
      vectors_(classes, classes),
      axes_(kept, most_columns) {}

// Centre the classes' means and weights by the priors, and multiply each by the root of its prior.
// Their products are then the inner products of the whitened means, and the leading eigenvectors
// of those say how the axes mix the classes.
bool LeadingAxes::keep(const View<const double>& means, const std::vector<double>& log_priors,
                       const View<double>& weights, const View<double>& biases) {
  // With smaller priors, or a smaller gap after the last kept eigenvalue, scores may lose their
  // ninth digit.
  constexpr double kLeastPrior = 1e-6, kLeastGap = 1e-4;
  const Index classes = means.rows, d = means.cols;
  const Eigen::Map<const Vector> logarithms(log_priors.data(), classes);
  priors_ = (logarithms - logarithms.maxCoeff()).exp();
  priors_ /= priors_.sum();
  if (!(priors_ >= kLeastPrior).all()) return false;

  means_.setZero();
  weights_.setZero();
  copy_rows(means, means_.data(), means_.cols());
  copy_rows(weights, &weights_(1, 0), weights_.cols());
  centre_.matrix() = priors_.matrix().lazyProduct(means_);
  common_.matrix() = priors_.matrix().lazyProduct(weights_);
  for (Index k = 0; k < classes; ++k) {
    means_.row(k) = std::sqrt(priors_[k]) * (means_.row(k) - centre_.matrix());
    weights_.row(k) = std::sqrt(priors_[k]) * (weights_.row(k) - common_.matrix());
  }
  vectors_ = weights_.lazyProduct(means_.transpose());
  if (!diagonalize_with_eigen(view(vectors_), values_.data())) return false;
  if (!(values_[kept_ - 1] - values_[kept_] > kLeastGap * values_[0])) return false;

  axes_ = vectors_.topRows(kept_).lazyProduct(weights_);
  for (Index k = 0; k < classes; ++k) {
    const auto mix = vectors_.col(k).head(kept_).transpose();
    weights_.row(k) = mix.lazyProduct(axes_);
    weights_.row(k) /= std::sqrt(priors_[k]);
    const double squared_length = (mix.array().square() * values_.head(kept_)).sum() / priors_[k];
    biases(k, 0) = log_priors[k] - weights_.row(k).dot(centre_.matrix()) - squared_length / 2;
    for (Index j = 0; j < d && k > 0; ++j) weights(k - 1, j) = weights_(k, j) - weights_(0, j);
  }
  return true;
}

}  // namespace dafast::detail

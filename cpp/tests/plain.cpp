#include "plain.hpp"

#include <Eigen/Cholesky>

Matrix matrix(View<const double> values) {
  Matrix copy(values.rows, values.cols);
  for (Index i = 0; i < values.rows; ++i) {
    for (Index j = 0; j < values.cols; ++j) copy(i, j) = values(i, j);
  }
  return copy;
}

double error(const Matrix& actual, const Matrix& expected) {
  if (actual.rows() != expected.rows() || actual.cols() != expected.cols()) return HUGE_VAL;
  return (actual - expected).cwiseAbs().maxCoeff<Eigen::PropagateNaN>() /
         std::max(1.0, expected.cwiseAbs().maxCoeff());
}

Matrix transform(const Projector& model, const Input& X, const Execution& execution) {
  Matrix out(X.rows, model.n_components());
  model.transform(X, view(out), execution);
  return out;
}

Matrix probabilities(const Classifier& model, const Input& X, const Execution& execution) {
  Matrix out(X.rows, model.n_classes());
  model.predict_proba(X, view(out), execution);
  return out;
}

std::vector<std::int64_t> predict(const Classifier& model, const Input& X) {
  std::vector<std::int64_t> labels(X.rows);
  model.predict(X, labels);
  return labels;
}

namespace plain {

Moments::Moments(const Sample& sample)
    : means(sample.n_classes, sample.d), within(Matrix::Zero(sample.d, sample.d)) {
  const Matrix X = matrix(sample.X());
  for (Index k = 0; k < sample.n_classes; ++k) {
    std::vector<Index> members;
    for (Index i = 0; i < sample.n; ++i) {
      if (sample.labels[i] == k) members.push_back(i);
    }
    Matrix rows = X(members, Eigen::seqN(0, sample.d));
    counts.push_back(members.size());
    means.row(k) = rows.colwise().mean();
    rows.rowwise() -= means.row(k);
    within += scatters.emplace_back(product(rows.transpose(), rows));
  }
  const Matrix gaps = means.rowwise() - X.colwise().mean();
  between = congruent(gaps.transpose(), matrix(counts).asDiagonal());
}

Matrix product(const Matrix& a, const Matrix& b) { return a * b; }

Matrix congruent(const Matrix& rows, const Matrix& S) {
  return product(product(rows, S), rows.transpose());
}

Matrix solve(const Matrix& positive_definite, const Matrix& right) {
  return positive_definite.llt().solve(right);
}

double log_determinant(const Matrix& positive_definite) {
  return 2 * positive_definite.llt().matrixLLT().diagonal().array().log().sum();
}

Matrix softmax(Matrix scores) {
  for (auto row : scores.rowwise()) {
    row = (row.array() - row.maxCoeff()).exp();
    row /= row.sum();
  }
  return scores;
}

Matrix shrunk(const Matrix& covariance, double amount, Shrinkage::Target target) {
  Eigen::VectorXd variances = covariance.diagonal();
  if (target == Shrinkage::Target::identity) variances.setConstant(variances.mean());
  Matrix result = (1 - amount) * covariance;
  result.diagonal() += amount * variances;
  return result;
}

Matrix posteriors(const Matrix& X, const Matrix& means, const std::vector<Matrix>& covariances,
                  const std::vector<double>& priors) {
  Matrix scores(X.rows(), means.rows());
  for (Index k = 0; k < means.rows(); ++k) {
    const Matrix& C = covariances[k % covariances.size()];
    const Matrix gaps = (X.rowwise() - means.row(k)).transpose();
    const Eigen::ArrayXd distances = gaps.cwiseProduct(solve(C, gaps)).colwise().sum().transpose();
    scores.col(k) = std::log(priors[k]) - (log_determinant(C) + distances) / 2;
  }
  return softmax(scores);
}

Matrix gram(const Matrix& X, const Matrix& Y, const Kernel& kernel) {
  const double gamma = kernel.gamma.value_or(1.0 / X.cols());
  return Matrix::NullaryExpr(X.rows(), Y.rows(), [&](Index i, Index j) {
    const auto x = X.row(i), y = Y.row(j);
    switch (kernel.kind) {
      case Kernel::Kind::rbf: return std::exp(-gamma * (x - y).squaredNorm());
      case Kernel::Kind::poly: return std::pow(gamma * x.dot(y) + kernel.coef0, kernel.degree);
      case Kernel::Kind::sigmoid: return std::tanh(gamma * x.dot(y) + kernel.coef0);
      case Kernel::Kind::laplacian: return std::exp(-gamma * (x - y).lpNorm<1>());
      case Kernel::Kind::cosine: return x.dot(y) == 0 ? 0 : x.dot(y) / (x.norm() * y.norm());
      default: return x.dot(y);
    }
  });
}

}  // namespace plain

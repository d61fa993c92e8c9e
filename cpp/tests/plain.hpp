// The textbook formulas in plain Eigen, and the library's results as Eigen matrices.
#pragma once

#include <doctest/doctest.h>

#include <Eigen/Core>

#include "samples.hpp"

using namespace dafast;
using namespace samples;
using Matrix = Eigen::MatrixXd;

Matrix matrix(View<const double> values);
inline Matrix matrix(const Array& values) { return matrix(values.view()); }
/// One column.
inline Matrix matrix(const std::vector<double>& values) {
  return matrix(view(values.data(), values.size(), 1));
}
inline Matrix identity(Index order) { return Matrix::Identity(order, order); }

/// The largest difference, relative to the largest entry of `expected` if that exceeds 1. It is
/// infinite if the shapes differ, and NaN if an entry is.
double error(const Matrix& actual, const Matrix& expected);

Matrix transform(const Projector& model, const Input& X, const Execution& execution = {});
Matrix probabilities(const Classifier& model, const Input& X, const Execution& execution = {});
std::vector<std::int64_t> predict(const Classifier& model, const Input& X);

/// Answers a solver's second pass from these rows.
inline Revisit revisit(const Dataset& rows) {
  return [rows](const SecondPass& pass) { return measure(pass, rows); };
}

namespace plain {

struct Moments {
  explicit Moments(const Sample& sample);

  std::vector<double> counts;
  Matrix means, within, between;
  std::vector<Matrix> scatters;
};

Matrix product(const Matrix& a, const Matrix& b);
/// rows S rows'
Matrix congruent(const Matrix& rows, const Matrix& S);
Matrix solve(const Matrix& positive_definite, const Matrix& right);
double log_determinant(const Matrix& positive_definite);
Matrix softmax(Matrix scores);

/// (1 - amount) C + amount T
Matrix shrunk(const Matrix& covariance, double amount, Shrinkage::Target target = {});

/// Bayes' rule for Gaussian classes, with a covariance for each or one for all.
Matrix posteriors(const Matrix& X, const Matrix& means, const std::vector<Matrix>& covariances,
                  const std::vector<double>& priors);

Matrix gram(const Matrix& X, const Matrix& Y, const Kernel& kernel);

}  // namespace plain

/// Checks that the call throws this type, with a message that contains `words`.
#define CHECK_REFUSED(Type, words, ...) \
  CHECK_THROWS_WITH_AS((__VA_ARGS__), doctest::Contains(words), Type)

#include "plain.hpp"

namespace {

void check_bayes_rule(const Sample& sample, const QuadraticOptions& o) {
  const plain::Moments m(sample);
  const QuadraticModel model = fit_quadratic(sample.all(), o);
  std::vector<Matrix> covariances;
  for (Index k = 0; k < sample.n_classes; ++k) {
    const Matrix own = m.scatters[k] / (m.counts[k] - o.unbiased);
    const Matrix pooled = m.within / (sample.n - o.unbiased * sample.n_classes);
    const Matrix shrunk = plain::shrunk((1 - o.pooling) * own + o.pooling * pooled,
                                        o.shrinkage.amount, o.shrinkage.target);
    covariances.push_back((1 - o.reg_param) * shrunk + o.reg_param * identity(sample.d));
    CHECK(model.shrinkage()[k] == o.shrinkage.amount);
    CHECK(error(matrix(model.covariance(k)), covariances[k]) < 1e-12);
    CHECK(model.log_determinants()[k] ==
          doctest::Approx(plain::log_determinant(covariances[k])).epsilon(1e-10));
  }
  const Sample unseen = blobs(37, sample.d, sample.n_classes, 1);
  const Matrix expected = plain::posteriors(matrix(unseen.X()), m.means, covariances,
                                            o.priors.empty() ? m.counts : o.priors);
  CHECK(error(probabilities(model, unseen.X()), expected) < 1e-9);
  CHECK(error(probabilities(solve_quadratic(model.statistics(), model.options()), unseen.X()),
              expected) < 1e-9);
}

/// Leaving a row out is giving it no weight.
template <class Options, class Fit>
void check_leave_one_out(const Options& options, const Fit& fit) {
  const Sample sample = blobs(46, 4, 3);
  const LeaveOneOut result = leave_one_out(sample.all(), options);
  REQUIRE(result.refit.empty());
  Matrix expected(sample.n, 3);
  for (Index i = 0; i < sample.n; ++i) {
    std::vector<double> weights(sample.n, 1);
    weights[i] = 0;
    expected.row(i) = probabilities(fit({sample.X(), sample.labels, 3, weights}, options, {}),
                                    sample.rows(i, 1).X);
  }
  CHECK(error(plain::softmax(matrix(result.scores)), expected) < 1e-10);
}

}  // namespace

TEST_CASE("QDA applies Bayes' rule") {
  for (const Index d : {1, 5, 17, 35}) {
    CAPTURE(d);
    check_bayes_rule(blobs(200, d, 3), {});
  }
  check_bayes_rule(blobs(100, 6, 3), {0, {}, 0, {1, 2, 7}, true});
}

TEST_CASE("RDA pools, shrinks and regularizes in that order, on tall and wide data") {
  for (const Sample& sample : {blobs(100, 6, 3), blobs(16, 37, 3)}) {
    CAPTURE(sample.d);
    check_bayes_rule(sample, {0, {}, 0.2});
    check_bayes_rule(sample, {0.4, {0.3}});
    check_bayes_rule(sample, {0.4, {0.3, Shrinkage::Target::diagonal}, 0.1, {1, 2, 7}, true});
  }
}

TEST_CASE("RDA with full pooling is LDA") {
  const Sample sample = blobs(100, 6, 3);
  CHECK(error(probabilities(fit_quadratic(sample.all(), {1}), sample.X()),
              probabilities(fit_linear(sample.all()), sample.X())) < 1e-10);
}

TEST_CASE("leave-one-out equals refitting without each row") {
  check_leave_one_out(LinearOptions{}, fit_linear);
  check_leave_one_out(QuadraticOptions{}, fit_quadratic);
  check_leave_one_out(QuadraticOptions{0, {}, 0, {1, 2, 3}, true}, fit_quadratic);
}

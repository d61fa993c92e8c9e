#include <cmath>

#include "plain.hpp"

namespace {

using Score = DecodeOptions::Score;

constexpr Index kRows = 90, kTimes = 9, kClasses = 3;

/// Each row holds columns x kTimes values, as MNE's epochs do.
struct Epochs {
  Index columns;
  Sample sample = blobs(kRows, columns* kTimes, kClasses);
  std::vector<Index> test;
  std::vector<Index> train;
  std::vector<Split> splits;
  Slicing slicing{kTimes, 1};

  explicit Epochs(Index n_columns = 5) : columns(n_columns) {
    for (Index i = 0; i < kRows; ++i) (i < 30 ? test : train).push_back(i);
    splits = {{test}, {train, test}};
  }

  View<const double> at(Index time) const {
    return {sample.values.data() + time, kRows, columns, columns * kTimes, kTimes};
  }
  Dataset data() const { return {at(0), sample.labels, kClasses}; }

  /// Minus the log loss of an ordinary fit. `sources` permute the labels.
  template <class Options>
  double refit(const Options& options, Index split, const Input& fitted, const Input& tested,
               const Index* sources = nullptr) const {
    const auto label = [&](Index row) { return sample.labels[sources ? sources[row] : row]; };
    const std::vector<Index>& training = split == 0 ? train : test;
    std::vector<std::int32_t> labels;
    for (const Index row : training) labels.push_back(label(row));
    const Dataset rows{fitted.select_rows(training), labels, kClasses};
    const Matrix found = probabilities(fit(rows, options), tested);
    double sum = 0;
    for (const Index row : splits[split].test)
      sum += std::log(std::max(found(row, label(row)), 0x1p-52));
    return sum / splits[split].test.size;
  }

  static Classifier fit(const Dataset& rows, const LinearOptions& options) {
    return fit_linear(rows, options);
  }
  static Classifier fit(const Dataset& rows, const QuadraticOptions& options) {
    return fit_quadratic(rows, options);
  }
};

template <class Options>
void check_against_refits(const Options& model, const Epochs& e = Epochs()) {
  DecodeOptions options{Score::neg_log_loss};
  options.n_permutations = 27;
  const Decoding sliding = decode(e.data(), e.slicing, e.splits, model, options);
  CHECK(sliding.failures.empty());
  for (Index t = 0; t < kTimes; ++t) {
    CHECK(std::abs(sliding.scores(0, t) - e.refit(model, 0, e.at(t), e.at(t))) < 1e-9);
    const Index p = 3 * t + 2;
    const Index* sources = &sliding.permutations.sources[p * kRows];
    const double sum =
        e.refit(model, 0, e.at(t), e.at(t), sources) + e.refit(model, 1, e.at(t), e.at(t), sources);
    CHECK(std::abs(sliding.null_scores(p, t) - sum / 2) < 1e-9);
  }

  options.n_permutations = 0;
  options.generalize = true;
  const std::vector<Index> pair = {3, 1}, one = {4};
  const Decoding moved = decode(e.data(), {kTimes, 1, {one, pair}}, e.splits, model, options);
  REQUIRE(moved.scores.cols == 2 * kTimes * kTimes);
  const auto of_pair = [&](Index t) { return Input(e.at(t)).select_columns(pair); };
  for (Index t = 0; t < kTimes; ++t) {
    const double expected = e.refit(model, 1, of_pair(t), of_pair(8 - t));
    CHECK(std::abs(moved.scores(1, (kTimes + t) * kTimes + 8 - t) - expected) < 1e-9);
  }
}

}  // namespace

TEST_CASE("decode equals a fit for each slice, split and permutation") {
  using Rule = Shrinkage::Rule;
  check_against_refits(LinearOptions{});
  check_against_refits(LinearOptions{{0.2}});
  for (const Rule rule : {Rule::oas, Rule::ledoit_wolf, Rule::ledoit_wolf_per_class})
    check_against_refits(LinearOptions{{0, {}, rule}});
  check_against_refits(QuadraticOptions{0.5, {0.1}});
  check_against_refits(QuadraticOptions{0.3});
  check_against_refits(QuadraticOptions{0, {0, {}, Rule::ledoit_wolf_per_class}, 0.2});
}

TEST_CASE("so it does with a shared inverse, and on the leading axis") {
  check_against_refits(LinearOptions{{0, {}, Shrinkage::Rule::oas}}, Epochs(17));
  check_against_refits(LinearOptions{{0.2, Shrinkage::Target::diagonal}}, Epochs(17));
  LinearOptions on_one_axis{{0.1}};
  on_one_axis.n_predict_components = 1;
  check_against_refits(on_one_axis);
}

TEST_CASE("so it does where some times have relations among their columns") {
  Epochs e(7);
  for (Index i = 0; i < kRows; ++i) {
    for (Index t = 0; t < kTimes; ++t) {
      double* x = &e.sample.values[i * e.sample.d + t];
      if (t % 2 == 0) x[3 * kTimes] = 2 * x[kTimes];
      if (t % 3 > 0) x[6 * kTimes] = x[0] - x[2 * kTimes] + 5;
    }
  }
  check_against_refits(LinearOptions{}, e);
}

TEST_CASE("decode's ROC AUC counts the pairs that are in order") {
  const Epochs e;
  const Decoding found =
      decode(e.data(), e.slicing, e.splits, LinearOptions{}, {Score::roc_auc_ovr});
  for (Index t = 0; t < kTimes; ++t) {
    const Dataset training{
        Input(e.at(t)).select_rows(e.train), {&e.sample.labels[30], 60}, kClasses};
    const Matrix shares = probabilities(fit_linear(training), e.at(t));
    double in_order = 0;
    for (const Index i : e.test) {
      const Index k = e.sample.labels[i];
      for (const Index j : e.test)
        in_order += e.sample.labels[j] != k && shares(i, k) > shares(j, k);
    }
    CHECK(std::abs(found.scores(0, t) - in_order / (30 * 20)) < 1e-12);
  }
}

TEST_CASE("decode reports the slices that fail, and refuses bad arguments") {
  Epochs e;
  e.sample.X()(40, 2 * kTimes + 6) = std::nan("");
  const LinearOptions model;
  const Decoding found = decode(e.data(), e.slicing, e.splits, model);
  REQUIRE(found.failures.size() == 1);
  CHECK(found.failures[0].slice == 6);
  CHECK_REFUSED(InvalidInput, "row 40, column 2", std::rethrow_exception(found.failures[0].error));
  for (Index t = 0; t < kTimes; ++t) CHECK(std::isnan(found.scores(1, t)) == (t == 6));

  const std::vector<Index> beyond = {kRows};
  CHECK_REFUSED(InvalidInput, "no row 90", decode(e.data(), {}, {{beyond}}, model));
  CHECK_REFUSED(InvalidInput, "no row 90", decode(e.data(), {}, {{e.test, beyond}}, model));
  CHECK_REFUSED(InvalidInput, "has column 90", decode(e.data(), {1, 0, {beyond}}, e.splits, model));
  CHECK_REFUSED(InvalidInput, "no slices", decode(e.data(), {0}, e.splits, model));
  DecodeOptions costly;
  costly.costs = {2, 2, {0, 1, 1, 0}};
  CHECK_REFUSED(InvalidInput, "costs is 2 x 2", decode(e.data(), {}, e.splits, model, costly));
  const Sparse sparse(e.sample);
  CHECK_REFUSED(InvalidInput, "dense",
                decode({sparse.X(), e.sample.labels, kClasses}, {}, e.splits, model));
}

TEST_CASE("p-values count ties, and correct by each permutation's highest score") {
  const double nan = std::nan("");
  const Array scores{2, 3, {0.1, 0.5, nan, 0.2, 0.9, 0.5}};
  const Array null_scores{4, 3, {0.15, 0.1, 1, 0.1, 0.2, 1, 0.1, 0.1, 1, nan, 0.1, 1}};
  const PValues found = p_values(scores.view(), null_scores.view());
  CHECK(found.uncorrected[0] == 3 / 5.0);
  CHECK(found.uncorrected[1] == 1 / 5.0);
  CHECK(found.corrected[0] == 4 / 5.0);
  CHECK(found.corrected[1] == 2 / 5.0);
  CHECK(std::isnan(found.uncorrected[2]));
}

TEST_CASE("decode reports its progress, and stops when that throws") {
  struct Stop {};
  const Epochs e;
  DecodeOptions options;
  options.n_permutations = 100000;
  const auto stop_once_begun = [](double share) {
    if (share > 0 && share < 1) throw Stop{};
  };
  CHECK_THROWS_AS(
      decode(e.data(), e.slicing, e.splits, QuadraticOptions{}, options, {0, stop_once_begun}),
      Stop);
}

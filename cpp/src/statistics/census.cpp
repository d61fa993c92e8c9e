#include "statistics/census.hpp"

namespace dafast::detail {
namespace {

// The columns of a class's tally. Neighbouring rows are counted in separate ones, or each would
// wait for the last to be stored.
constexpr Index kRowTallies = 4, kWeights = 4, kSquaredWeights = 5, kTallies = 6;

void tally_labels(const Dataset& data, Index first, Index last, Matrix& tally) {
  const std::int32_t* labels = data.labels.data;
  const Index classes = data.n_classes;
  for (Index i = first; i < last; ++i) {
    if (labels[i] < 0 || labels[i] >= classes)
      fail("row ", Row{i}, " has label ", labels[i], " but there are ", classes, " classes");
    tally.data()[labels[i] * kTallies + i % kRowTallies] += 1;
  }
}

void tally_weights(const Dataset& data, Index first, Index last, Matrix& tally) {
  for (Index i = first; i < last; ++i) {
    const double weight = data.weights[i];
    if (!(weight >= 0 && weight < kInfinity))
      fail("sample_weight is ", weight, " at row ", Row{i},
           "; weights must be finite and not negative");
    if (weight == 0) tally(data.labels[i], 0) -= 1;
    tally(data.labels[i], kWeights) += weight;
    tally(data.labels[i], kSquaredWeights) += weight * weight;
  }
}

}  // namespace

Census::Census(const Dataset& data) {
  const Index n = data.X.rows, classes = data.n_classes;
  check_structure(data.X);
  require(data.X.cols > 0, "X has no columns");
  require(data.labels.size == n, "X has ", n, " rows but there are ", data.labels.size, " labels");
  require(data.weights.empty() || data.weights.size == n, "X has ", n,
          " rows but sample_weight has ", data.weights.size, " entries");
  require(data.groups.empty() || data.groups.size == n, "X has ", n, " rows but groups has ",
          data.groups.size, " entries");
  require(classes >= 0 && classes <= std::numeric_limits<std::int32_t>::max(), "n_classes is ",
          classes);

  const auto add = [&](Index first, Index last, Matrix& tally) {
    tally_labels(data, first, last, tally);
    if (!data.weights.empty()) tally_weights(data, first, last, tally);
  };
  const Matrix tallies = parallel_sum(n, classes, kTallies, 10 * kElementWork * n, add);
  rows = tallies.leftCols<kRowTallies>().rowwise().sum().transpose();
  counts = data.weights.empty() ? rows : Vector(tallies.col(kWeights).transpose());
  squared_weights = data.weights.empty() ? rows : Vector(tallies.col(kSquaredWeights).transpose());
  require(counts.sum() < 1e100 && (counts == 0 || counts > 1e-100).all(),
          "sample_weight is too large or too small to square; rescale it");
}

}  // namespace dafast::detail

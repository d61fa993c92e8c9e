#include "statistics/census.hpp"

namespace dafast::detail {
namespace {

// Neighbouring rows are counted in separate columns of a class's tally, or each would wait for the
// last to be stored. These are the first of each kind.
constexpr Index kApart = 4, kRows = 0, kWeights = kApart, kSquaredWeights = 2 * kApart;

void tally_labels(const Dataset& data, Index first, Index last, const View<double> tally) {
  const std::int32_t* labels = data.labels.data;
  const Index classes = data.n_classes;
  for (Index i = first; i < last; ++i) {
    if (labels[i] < 0 || labels[i] >= classes)
      fail("row ", Row{i}, " has label ", labels[i], " but there are ", classes, " classes");
    tally.data[labels[i] * tally.cols + kRows + i % kApart] += 1;
  }
}

void tally_weights(const Dataset& data, Index first, Index last, const View<double> tally) {
  for (Index i = first; i < last; ++i) {
    const double weight = data.weights[i];
    if (!(weight >= 0 && weight < kInfinity))
      fail("sample_weight is ", weight, " at row ", Row{i},
           "; weights must be finite and not negative");
    double* const own = tally.data + data.labels[i] * tally.cols + i % kApart;
    own[kRows] += (weight > 0) - 1;  // Subtracting a bool would branch, unforeseeably.
    own[kWeights] += weight;
    own[kSquaredWeights] += weight * weight;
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

  const bool has_weights = !data.weights.empty();
  const auto add = [&](Index first, Index last, Matrix& tally) {
    tally_labels(data, first, last, view(tally));
    if (has_weights) tally_weights(data, first, last, view(tally));
  };
  const Index columns = (has_weights ? kSquaredWeights : kRows) + kApart;
  const Matrix tallies = parallel_sum(n, classes, columns, 10 * kElementWork * n, add);
  const auto total = [&](Index first) -> Vector {
    return tallies.middleCols<kApart>(first).rowwise().sum().transpose();
  };
  rows = total(kRows);
  counts = has_weights ? total(kWeights) : rows;
  squared_weights = has_weights ? total(kSquaredWeights) : rows;
  require(counts.sum() < 1e100 && (counts == 0 || counts > 1e-100).all(),
          "sample_weight is too large or too small to square; rescale it");
}

}  // namespace dafast::detail

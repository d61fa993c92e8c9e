#include "statistics/census.hpp"

namespace dafast::detail {

Census::Census(const Dataset& data) {
  const Index n = data.X.rows, classes = data.n_classes;
  check_structure(data.X);
  require(data.X.cols > 0, "X has no columns");
  require(data.labels.size == n, "X has ", n, " rows but there are ", data.labels.size, " labels");
  require(data.weights.empty() || data.weights.size == n, "X has ", n,
          " rows but sample_weight has ", data.weights.size, " entries");
  require(classes >= 0 && classes <= std::numeric_limits<std::int32_t>::max(), "n_classes is ",
          classes);

  // Neighbouring rows go to separate tallies, or each would wait for the last to be stored.
  constexpr Index kRows = 0, kWeight = 4, kExtra = 5;
  const Matrix tallies = parallel_sum(
      n, classes, 6, 10 * kElementWork * n, [&](Index first, Index last, Matrix& tally) {
        const std::int32_t* labels = data.labels.data;
        for (Index i = first; i < last; ++i) {
          if (labels[i] < 0 || labels[i] >= classes)
            fail("row ", i, " has label ", labels[i], " but there are ", classes, " classes");
          tally.data()[labels[i] * 6 + kRows + i % 4] += 1;
        }
        for (Index i = first; i < last && !data.weights.empty(); ++i) {
          const double weight = data.weights[i];
          if (!(weight >= 0 && weight < kInfinity))
            fail("sample_weight is ", weight, " at row ", i,
                 "; weights must be finite and not negative");
          if (weight == 0) tally(labels[i], kRows) -= 1;
          tally(labels[i], kWeight) += weight;
          tally(labels[i], kExtra) += std::max(weight - 1, 0.0);
        }
      });
  counts.resize(classes);
  rows.resize(classes);
  for (Index k = 0; k < classes; ++k) {
    rows[k] = static_cast<Index>(tallies.row(k).head(4).sum());
    counts[k] = data.weights.empty() ? rows[k] : tallies(k, kWeight);
    observations += rows[k] + tallies(k, kExtra);
  }
  require(counts.sum() < 1e100 && (counts == 0 || counts > 1e-100).all(),
          "sample_weight is too large or too small to square; rescale it");
}

}  // namespace dafast::detail

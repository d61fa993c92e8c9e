#include <cmath>

#include "dafast/statistics.hpp"
#include "linalg/product.hpp"
#include "statistics/census.hpp"

namespace dafast {

using namespace detail;

Array measure(const SecondPass& pass, const Dataset& data, const Execution& execution) {
  const Scope scope(execution);
  check_dataset(data);
  const Index classes = pass.means.rows, features = data.X.cols;
  const bool projected = pass.kind == SecondPass::Kind::projected_scatter;
  require(data.n_classes == classes && Index(pass.class_weights.size()) == classes &&
              pass.means.cols == features && pass.matrix.cols == features &&
              (projected || pass.matrix.rows == classes),
          "these are not the rows that the statistics were taken of");
  const auto means = as_matrix(pass.means), matrix = as_matrix(pass.matrix);
  const Index order = projected ? matrix.rows() : 1;
  const Index block_rows =
      std::clamp<Index>((1 << 15) / features, projected ? kPanel<double> : 1, 10 * kPanel<double>);

  const auto add = [&](Index first, Index last, Matrix& sum) {
    Matrix block(block_rows, features);
    Index filled = 0;
    for (Index i = first; i < last; ++i) {
      const Index k = data.labels[i];
      const double weight = pass.class_weights[k] * weight_of(data, i);
      if (weight > 0) {
        auto row = block.row(filled);
        read_rows(row_range(data.X, i, 1), row.data(), features);
        if (projected) {
          row = (row - means.row(k)) * std::sqrt(weight);
          ++filled;
        } else {
          const double square = (row - means.row(k)).cwiseProduct(matrix.row(k)).squaredNorm();
          sum(0, k) += weight * square * square;
        }
      }
      if (filled == block_rows || (filled > 0 && i + 1 == last)) {
        add_gram(transposed(view(product(view(matrix), transposed(view(block.topRows(filled)))))),
                 sum);
        filled = 0;
      }
      if (i % 256 == 255) checkpoint();
    }
  };
  const double work = double(data.X.rows) * features * (3 * order + 2 * kElementWork);
  Matrix sum = parallel_sum(data.X.rows, order, projected ? order : classes, work, add);
  if (projected) symmetrize(sum);
  return to_array(sum);
}

}  // namespace dafast

#include "score/support_rows.hpp"

namespace dafast {

using namespace detail;

namespace {

SupportRows basis_for(const Input& support, const Input& other, Kernel kernel, const Output& out) {
  require(kernel.kind != Kernel::Kind::precomputed,
          "gram_matrix needs a kernel function, not 'precomputed'");
  require(support.cols > 0, "X has no columns");
  if (!kernel.gamma) kernel.gamma = 1.0 / support.cols;
  SupportRows basis(kernel, support, all_rows(support.rows), false);
  const bool all_single = support.scalar == Scalar::float32 && other.scalar == Scalar::float32 &&
                          out.scalar == Scalar::float32;
  if (all_single && !other.is_sparse()) basis.enable_single();
  return basis;
}

}  // namespace

double scale_gamma(const Input& X) {
  check_structure(X);
  const double count = double(X.rows) * X.cols;
  if (count == 0) return 1;
  // The moments are taken about a value among the entries, so that an offset costs no digits.
  double origin = 0;
  if (2.0 * stored_entries(X) > count)
    for_each_entry(X, X.rows / 2, [&](Index, double value) { origin = value; });
  const Matrix sums = parallel_sum(
      X.rows, 1, 2, kElementWork * stored_entries(X), [&](Index first, Index last, Matrix& sum) {
        double total = 0, squares = 0;
        for (Index i = first; i < last; ++i) {
          for_each_entry(X, i, [&](Index, double value) {
            total += value - origin, squares += (value - origin) * (value - origin);
          });
          if (i % 1024 == 1023) checkpoint();
        }
        sum << total, squares;
      });
  const double zeros = count - stored_entries(X), mean = (sums(0, 0) - zeros * origin) / count;
  const double variance = (sums(0, 1) + zeros * origin * origin) / count - mean * mean;
  if (!std::isfinite(variance)) check_finite(X);
  require(std::isfinite(variance), "the variance of X overflows; rescale it");
  const bool underflows = variance < 1e-300 && mean != 0;
  require(!underflows, "the variance of X underflows; rescale it");
  return variance > 0 ? 1 / (X.cols * variance) : 1;
}

void gram_matrix(const Input& X, const Input& Y, const Kernel& kernel, const Output& out,
                 const Execution& execution) {
  const Scope scope(execution);
  check_structure(X);
  check_structure(Y, "Y");
  require(X.cols == Y.cols, "X has ", X.cols, " features but Y has ", Y.cols);
  check_shape(out, X.rows, Y.rows);
  if (X.rows == 0 || Y.rows == 0) return;
  try {
    // The support is copied, so it is the smaller side.
    if (Y.rows <= X.rows) return basis_for(Y, X, kernel, out).gram(X, out);
    Output mirrored = out;
    std::swap(mirrored.rows, mirrored.cols);
    std::swap(mirrored.row_stride, mirrored.col_stride);
    basis_for(X, Y, kernel, out).gram(Y, mirrored);
  } catch (const InvalidInput&) {
    check_finite(X);
    check_finite(Y, "Y");
    throw;
  }
}

void gram_matrix(const Input& X, const Kernel& kernel, const Output& out,
                 const Execution& execution) {
  const Scope scope(execution);
  check_structure(X);
  check_shape(out, X.rows, X.rows);
  if (X.rows > 0) basis_for(X, X, kernel, out).gram(X, out, true);
}

}  // namespace dafast

#include "gram/support_rows.hpp"

namespace dafast {

using namespace detail;

namespace {

SupportRows support_for(const Input& support, const Input& other, Kernel kernel,
                        const Output& out) {
  require(kernel.kind != Kernel::Kind::precomputed,
          "gram_matrix needs a kernel function, not 'precomputed'");
  require(support.cols > 0, "X has no columns");
  if (!kernel.gamma) kernel.gamma = 1.0 / support.cols;
  SupportRows rows(kernel, support, all_rows(support.rows), false);
  const bool all_float32 = support.scalar == Scalar::float32 && other.scalar == Scalar::float32 &&
                           out.scalar == Scalar::float32;
  if (all_float32 && !other.is_sparse()) rows.allow_float32();
  return rows;
}

}  // namespace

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
    if (Y.rows <= X.rows) return support_for(Y, X, kernel, out).gram(X, out);
    Output mirrored = out;
    std::swap(mirrored.rows, mirrored.cols);
    std::swap(mirrored.row_stride, mirrored.col_stride);
    support_for(X, Y, kernel, out).gram(Y, mirrored);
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
  if (X.rows > 0) support_for(X, X, kernel, out).gram(X, out, true);
}

}  // namespace dafast

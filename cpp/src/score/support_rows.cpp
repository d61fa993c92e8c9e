#include "score/support_rows.hpp"

#include <cmath>
#include <numeric>

#include "linalg/product.hpp"

namespace dafast::detail {
namespace {

using Kind = Kernel::Kind;
using kernels::Panel;

/// The mean of the rows. Sparse rows are centred only in the columns that most of them fill.
Vector central_point(const Input& X, Span<const Index> rows) {
  // Any point among the rows will do, so a spaced sample is enough.
  const Index step = ceil_div(rows.size, 256), count = ceil_div(rows.size, step);
  Vector mean = Vector::Zero(X.cols), filled = mean;
  for (Index i = 0; i < rows.size; i += step) {
    for_each_entry(X, rows[i],
                   [&](Index j, double value) { mean[j] += value / count, filled[j] += 1; });
  }
  if (X.scalar == Scalar::float32) mean = mean.cast<float>().cast<double>();
  return (2 * filled > count && mean.isFinite()).select(mean, 0.0);
}

/// Has each thread map its own share of fresh memory. The first strip of a symmetric result
/// reaches every page, so the threads would otherwise queue for the same ones.
void touch_pages(const Output& out) {
  constexpr Index kPage = 4096;
  if (out.col_stride != 1) return;
  const Index size = element_size(out.scalar);
  parallel_ranges(out.rows, 1, double(size) * out.rows * out.cols, [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) {
      char* row = static_cast<char*>(out.data) + i * out.row_stride * size;
      for (Index byte = 0; byte < out.cols * size; byte += kPage) row[byte] = 0;
    }
  });
}

[[noreturn]] void fail_values(const Input& X) {
  check_finite(X);
  fail("the kernel is not finite on these rows; rescale them, or change gamma, degree or coef0");
}

}  // namespace

void check_kernel(const Kernel& kernel) {
  require(*kernel.gamma >= 0 && *kernel.gamma < kInfinity, "gamma is ", *kernel.gamma,
          "; it must be finite and not negative");
  require(kernel.degree >= 0 && kernel.degree < kInfinity, "degree is ", kernel.degree,
          "; it must be finite and not negative");
  require(std::isfinite(kernel.coef0), "coef0 is ", kernel.coef0, "; it must be finite");
}

SupportRows::SupportRows(const Kernel& function, const Input& X, Span<const Index> rows,
                         bool may_shift)
    : kernel(function), support{Matrix(0, X.cols)}, origin(Vector::Zero(X.cols)) {
  check_kernel(kernel);
  if (is_precomputed()) {
    columns.assign(rows.begin(), rows.end());
    return;
  }
  if (kernel.kind == Kind::rbf || (kernel.kind == Kind::linear && may_shift))
    origin = central_point(X, rows);
  if (!X.is_sparse())
    require_memory(8.0 * rows.size * X.cols, "A copy of the rows", "Use fewer rows.");
  support = OwnedRows::gather(X, rows, origin);
  prepare();
  if (!norms_.allFinite()) check_finite(X);
  if (!by_differences_ || (origin == 0).all()) return;
  // No point is near all the rows, and differences need none.
  origin.setZero();
  support = OwnedRows::gather(X, rows);
  prepare();
}

void SupportRows::drop_unused_columns() {
  std::vector<std::int32_t>& positions = compact_.positions;
  positions.assign(features(), -1);
  for (const std::int32_t j : support.indices) positions[j] = 0;
  std::vector<double> centre;
  for (Index j = 0; j < features(); ++j) {
    if (positions[j] == 0 || origin[j] != 0)
      positions[j] = centre.size(), centre.push_back(origin[j]);
  }
  centre.push_back(0);
  compact_.origin = to_vector(centre);
  compact_.rows = support;
  compact_.rows.dense.resize(0, centre.size());
  for (std::int32_t& j : compact_.rows.indices) j = positions[j];
}

bool SupportRows::load_compact(const Input& samples, const Panel<double>& batch) const {
  const Index last = compact_.origin.size() - 1;
  for (Index j = 0; j <= last; ++j)
    std::fill_n(batch.data + j * batch.stride, samples.rows, -compact_.origin[j]);
  double check = 0;
  for (Index i = 0; i < samples.rows; ++i) {
    double rest = 0;
    for_each_entry(samples, i, [&](Index j, double value) {
      check += 0 * value;
      if (const Index position = compact_.positions[j]; position >= 0) {
        batch.data[position * batch.stride + i] += value;
      } else {
        rest += kernel.kind == Kind::laplacian ? std::abs(value) : value * value;
      }
    });
    batch.data[last * batch.stride + i] = kernel.kind == Kind::laplacian ? rest : std::sqrt(rest);
  }
  return check == 0;
}

void SupportRows::prepare() {
  if (support.is_sparse()) drop_unused_columns();
  norms_.resize(support.rows());
  for (Index i = 0; i < support.rows(); ++i) {
    norms_[i] = support.is_sparse() ? to_vector({support.values.data() + support.offsets[i],
                                                 support.offsets[i + 1] - support.offsets[i]})
                                          .square()
                                          .sum()
                                    : support.dense.row(i).squaredNorm();
  }
  // |x|^2 + |y|^2 - 2 x.y is off by their rounding; past this, exact differences are worth their
  // cost.
  constexpr double kLargestExponent = 1e4;
  const bool far_apart =
      norms_.size() > 0 && !(*kernel.gamma * norms_.maxCoeff() < kLargestExponent);
  by_differences_ = kernel.kind == Kind::laplacian || (kernel.kind == Kind::rbf && far_apart);
  if (kernel.kind == Kind::cosine)
    norms_ = inverse_or_zero(norms_.sqrt()) + 0 * norms_;  // Keeps NaN.
}

bool SupportRows::enable_single() {
  constexpr double kLargestExponent = 16;  // Costs an RBF value 1e-6 in float32.
  const double largest = norms_.maxCoeff();
  const bool in_range =
      largest < 1e15 && largest > 1e-15 && *kernel.gamma < 1e15 && *kernel.gamma > 1e-15;
  const bool exact_origin = (origin.cast<float>().cast<double>() == origin).all();
  if (support.is_sparse() || !in_range || !exact_origin ||
      (kernel.kind == Kind::rbf && *kernel.gamma * largest > kLargestExponent))
    return false;
  single_ = {true, support.dense.cast<float>(), origin.cast<float>(), norms_.cast<float>()};
  return true;
}

double SupportRows::value_work() const {
  const bool skips_zeros = support.is_sparse() && !by_differences_;
  return kElementWork + (is_precomputed() ? 0
                         : skips_zeros    ? 16.0 * support.values.size() / size()
                                          : 2.0 * rows().cols());
}

template <class T>
bool SupportRows::load(const Input& samples, const Panel<T>& batch) const {
  if constexpr (std::is_same_v<T, float>) {
    if (!read_lanes(samples, single_.origin.data(), batch.data, batch.stride)) return false;
  } else if (!(support.is_sparse()
                   ? load_compact(samples, batch)
                   : read_lanes(samples, origin.data(), batch.data, batch.stride))) {
    return false;
  }
  if (kernel.kind != Kind::rbf && kernel.kind != Kind::cosine) return true;
  T* norms = batch.data + rows().cols() * batch.stride;
  std::fill_n(norms, batch.stride, T{0});
  loops_for<T>().add_squares({batch.data, batch.stride, rows().cols(), samples.rows}, 1, norms);
  for (Index j = 0; j < samples.rows && kernel.kind == Kind::cosine; ++j) {
    if (std::isinf(norms[j]) || (sizeof(T) == 4 && norms[j] < 1e-30)) return false;
    norms[j] = norms[j] > 0 ? 1 / std::sqrt(norms[j]) : 0;
  }
  return true;
}

void SupportRows::multiply_sparse(Index first, const Panel<double>& batch,
                                  const Panel<double>& out) const {
  for (Index i = 0; i < out.rows; ++i) {
    Eigen::Map<Vector> sum(out.data + i * out.stride, out.lanes);
    sum.setZero();
    for_each_entry(rows().input(), first + i, [&](Index j, double value) {
      sum += value * Eigen::Map<Vector>(batch.data + j * batch.stride, out.lanes);
    });
  }
}

template <class T>
bool SupportRows::values(Index first, const Panel<T>& batch, const Panel<T>& out,
                         kernels::Prefetch* prefetch) const {
  if (is_precomputed()) {
    for (Index i = 0; i < out.rows; ++i)
      std::copy_n(batch.data + columns[first + i] * batch.stride, out.lanes,
                  out.data + i * out.stride);
    return true;
  }
  const auto& compute = loops_for<T>();
  kernels::Product<T> product{
      nullptr,        rows().cols(),        1,        batch.data, batch.stride,
      out.data,       out.stride,           out.rows, out.lanes,  rows().cols(),
      Update::assign, kernels::Shape::full, prefetch};
  kernels::Activation<T> activation{{},
                                    T(*kernel.gamma),
                                    T(kernel.coef0),
                                    T(kernel.degree),
                                    nullptr,
                                    batch.data + rows().cols() * batch.stride};
  Matrix expanded;
  if constexpr (std::is_same_v<T, float>) {
    product.a = &single_.support(first, 0);
    activation.row_norms = &single_.norms[first];
  } else {
    activation.row_norms = &norms_[first];
    if (!support.is_sparse()) {
      product.a = &support.dense(first, 0);
    } else if (by_differences_) {
      expanded = read_matrix(row_range(rows().input(), first, out.rows));
      product.a = expanded.data();
    } else {
      multiply_sparse(first, batch, out);
    }
  }
  if (by_differences_) {
    compute.distances(product, kernel.kind == Kind::rbf ? kernels::Distance::squared_euclidean
                                                        : kernels::Distance::manhattan);
  } else if (product.a) {
    compute.multiply(product);
  }
  using kernels::Function;
  switch (kernel.kind) {
    case Kind::poly: activation.function = Function::polynomial; break;
    case Kind::sigmoid: activation.function = Function::sigmoid; break;
    case Kind::cosine: activation.function = Function::cosine; break;
    case Kind::linear: activation.function = Function::identity; break;
    default: activation.function = by_differences_ ? Function::decay : Function::rbf_of_products;
  }
  return compute.activate(out, activation);
}

template bool SupportRows::load(const Input&, const Panel<double>&) const;
template bool SupportRows::values(Index, const Panel<double>&, const Panel<double>&,
                                  kernels::Prefetch*) const;

template <class T>
void SupportRows::gram_tiles(const Input& X, const Output& out, bool symmetric) const {
  // Long runs suit the writes, as long as a batch of rows stays in cache.
  const Index side = batch_rows() > 256 ? kTileRows / 2 : kTileRows;
  const Index width = std::min(side, Buffer<T>::padded(X.rows)), strips = ceil_div(X.rows, side);
  const double work = value_work() * X.rows * size() / (symmetric ? 2 : 1);
  // A few rows against a large support are shared out along the support.
  const Index slices = symmetric ? 1
                                 : std::min(ceil_div(4 * (threads_for(work) - 1) + 1, strips),
                                            ceil_div(size(), side));
  parallel_for(strips * slices, work, [&](Index task) {
    const Index row = (strips - 1 - task / slices) * side, lanes = std::min(side, X.rows - row);
    const auto memory = Buffer<T>::zeros((batch_rows() + side) * width);
    const Panel<T> batch{memory.data() + side * width, width, batch_rows(), lanes};
    if (!load(row_range(X, row, lanes), batch)) fail_values(X);
    const Index tiles = ceil_div(symmetric ? row + lanes : size(), side), slice = task % slices;
    for (Index t = tiles * slice / slices; t < tiles * (slice + 1) / slices; ++t) {
      const Index column = t * side;
      const Panel<T> tile{memory.data(), width, std::min(side, size() - column), lanes};
      if (!values(column, batch, tile)) fail_values(X);
      const View<T> by_support{tile.data, tile.rows, lanes, width, 1};
      for (Index i = 0; symmetric && column == row && i < lanes; ++i) {
        for (Index j = 0; j < i; ++j) by_support(j, i) = by_support(i, j);
        if (kernel.kind == Kind::rbf) by_support(i, i) = 1;
      }
      if (!write(transposed(by_support), out, row, column)) fail_values(X);
      if (symmetric && column != row) write(by_support, out, column, row);
      if (t % 64 == 63) checkpoint();
    }
  });
}

void SupportRows::gram(const Input& X, const Output& out, bool symmetric) const {
  if (X.rows == 0) return;
  if (symmetric) touch_pages(out);
  try {
    if (single_.enabled) return gram_tiles<float>(X, out, symmetric);
  } catch (const InvalidInput&) {
    // Some row is beyond float32's range.
  }
  gram_tiles<double>(X, out, symmetric);
}

Cholesky SupportRows::own_gram(const Input& X, Span<const Index> rows) const {
  constexpr Index kLanes = Cholesky::kLanes;
  // Several panels share each tile of the support, which otherwise comes from memory.
  const Index group = support.dense.size() > 1 << 18 ? 4 : 1;
  Cholesky triangle(size());
  const Index groups = ceil_div(triangle.panels(), group);
  parallel_for(groups, value_work() * size() * size() / 2, [&](Index task) {
    const Index first = (groups - 1 - task) * group,
                last = std::min(triangle.panels(), first + group);
    const auto memory = Buffer<double>::zeros(group * batch_rows() * kLanes);
    const auto batch = [&](Index p) {
      return Panel<double>{memory.data() + (p - first) * batch_rows() * kLanes, kLanes,
                           batch_rows(), triangle.lanes(p)};
    };
    for (Index p = first; p < last; ++p) {
      if (!load(OwnedRows::gather(X, {rows.data + p * kLanes, triangle.lanes(p)}).input(),
                batch(p)))
        fail_values(X);
    }
    for (Index column = 0; column < last * kLanes; column += kTileRows) {
      for (Index p = std::max(first, column / kLanes); p < last; ++p) {
        const Index count = std::min(kTileRows, p * kLanes + triangle.lanes(p) - column);
        if (!values(column, batch(p),
                    {triangle.panel(p) + column * kLanes, kLanes, count, triangle.lanes(p)}))
          fail_values(X);
      }
    }
    checkpoint(value_work() * (last - first) * kLanes * last * kLanes);
  });
  return triangle;
}

}  // namespace dafast::detail

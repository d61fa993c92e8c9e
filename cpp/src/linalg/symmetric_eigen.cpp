// Householder reduction to tridiagonal form, then implicit QR. Eigen's solver does the same, but
// on one thread and one instruction set. Here the reflections and rotations are recorded, and
// each thread replays them on a panel of eigenvectors that stays in its cache.

#include "linalg/symmetric_eigen.hpp"

#include <cmath>
#include <numeric>

#include "linalg/product.hpp"

namespace dafast::detail {
namespace {

using kernels::kSymmetricBlock;
using kernels::Rotation;

constexpr Index kLanes = kPanel<double>;

class Tridiagonal {
 public:
  explicit Tridiagonal(const Matrix& lower, double scale)
      : diagonal(lower.rows()),
        subdiagonal(Vector::Zero(lower.rows())),
        taus_(Vector::Zero(lower.rows())),
        stride_(Buffer<double>::padded(lower.rows())),
        values_(Buffer<double>::zeros(stride_ * stride_)) {
    for (Index i = 0; i < lower.rows(); ++i) {
      row(i, i + 1) = lower.row(i).head(i + 1).array() * scale;
      for (Index j = i / kSymmetricBlock * kSymmetricBlock; j < i; ++j)
        row(j, i + 1)[i] = row(i, i)[j];
    }
    reduce();
    couple();
  }

  /// Maps a panel of the tridiagonal matrix's eigenvectors to those of the original.
  void restore(double* panel, Index lanes) const {
    alignas(64) double amounts[kLanes * kLanes] = {};
    for (Index first = 0; first < diagonal.size(); first += kLanes) {
      const Index count = std::min(kLanes, diagonal.size() - first), length = first + count;
      const View<double> vectors =
          padded_view(values_.data() + first * stride_, count, length, stride_);
      multiply(vectors, standard_panel(panel, length, lanes),
               standard_panel(amounts, count, lanes));
      kernels::active().substitute(couplings_[first / kLanes].data(), count, 1,
                                   {amounts, kLanes, count, lanes});
      multiply(transposed(vectors), standard_panel(amounts, count, lanes),
               standard_panel(panel, length, lanes), {Update::subtract});
    }
  }

  Vector diagonal, subdiagonal;  ///< subdiagonal[i] joins i and i + 1.

 private:
  Eigen::Map<Vector> row(Index i, Index size) const { return {values_.data() + i * stride_, size}; }

  /// Clears the rows from the last up, and leaves each one's reflection in its place. The update
  /// that a reflection calls for is applied in the same sweep that prepares the next.
  void reduce() {
    Vector v = Vector::Zero(stride_), w = v, next = v, product = v;
    for (Index i = diagonal.size() - 1; i >= 0; --i) {
      auto current = row(i, i + 1);
      current -= v[i] * w.head(i + 1) + w[i] * v.head(i + 1);
      diagonal[i] = current[i];
      if (i == 0) break;
      const double pivot = current[i - 1], rest = current.head(i - 1).square().sum();
      next.setZero();
      subdiagonal[i - 1] = pivot;
      if (rest > std::numeric_limits<double>::min()) {
        const double norm = -std::copysign(std::sqrt(pivot * pivot + rest), pivot);
        next.head(i) = current.head(i) / (pivot - norm);
        next[i - 1] = 1;
        taus_[i] = (norm - pivot) / norm;
        subdiagonal[i - 1] = norm;
      }
      sweep(i, v, w, next, product);
      // The sweep runs over whole blocks, which may hold finished rows: zeros leave those alone.
      row(i, i) = next.head(i);
      v = next;
      w = taus_[i] * product - (taus_[i] * taus_[i] / 2 * (product * next).sum()) * next;
      w.tail(stride_ - i) = 0;
    }
  }

  /// A run of reflections V takes x to x - V' L^-1 V x, where L is V V' below its diagonal and
  /// 1 / tau on it. That makes applying them two matrix products.
  void couple() {
    const Index order = diagonal.size();
    for (Index i = 0; i < order; ++i) row(i, stride_).tail(stride_ - i) = 0;
    couplings_.resize(ceil_div(order, kLanes));
    parallel_for(couplings_.size(), kElementWork * order * order, [&](Index run) {
      const Index first = run * kLanes, count = std::min(kLanes, order - first);
      couplings_[run] =
          gram(View<double>{values_.data() + first * stride_, first + count, count, 1, stride_});
      for (Index i = 0; i < count; ++i)
        couplings_[run](i, i) = taus_[first + i] == 0 ? 1 : 1 / taus_[first + i];
    });
  }

  void sweep(Index rows, const Vector& v, const Vector& w, const Vector& next, Vector& product) {
    const Index blocks = ceil_div(rows, kSymmetricBlock);
    const double work = kElementWork * rows * rows;
    const Index parts = std::min<Index>(blocks, threads_for(work));
    const auto boundary = [&](Index part) {  // Equal areas of the triangle.
      return std::lround(blocks * std::sqrt(double(part) / parts)) * kSymmetricBlock;
    };
    partial_.setZero(parts, stride_);
    parallel_for(parts, work, [&](Index part) {
      kernels::active().reduce_symmetric({values_.data(), stride_, boundary(part),
                                          boundary(part + 1), v.data(), w.data(), next.data(),
                                          &partial_(part, 0)});
    });
    product = partial_.row(0);
    for (Index part = 1; part < parts; ++part) product += partial_.row(part).array();
    if (rows % 16 == 15) checkpoint();
  }

  Vector taus_;
  Index stride_;
  Buffer<double> values_;
  Matrix partial_;
  std::vector<Matrix> couplings_;
};

/// The QR steps that diagonalize a tridiagonal matrix whose entries are at most about 1.
class Sweeps {
 public:
  Sweeps(Vector& d, Vector& e) {
    const double floor = kEpsilon / 8;  // The reduction has already moved the entries by more.
    const auto negligible = [&](Index i) {
      return std::abs(e[i]) <= kEpsilon / 2 * (std::abs(d[i]) + std::abs(d[i + 1])) + floor;
    };
    rotations_.reserve(d.size() * (d.size() + 8));
    for (Index last = d.size() - 1; last > 0;) {
      Index first = last;
      while (first > 0 && !negligible(first - 1)) --first;
      if (first == last) {
        --last;
        continue;
      }
      if (Index(sweeps_.size()) > 30 * d.size())
        fail<SingularMatrix>("the eigen-solve did not converge");
      step(d, e, first, last);
      if (sweeps_.size() % 256 == 0) checkpoint();
    }
  }

  /// Maps a panel of unit vectors, zero above row `top`, to eigenvectors of the tridiagonal matrix.
  void replay(double* panel, Index top) const {
    const Rotation* rotations = rotations_.data() + rotations_.size();
    for (auto sweep = sweeps_.rbegin(); sweep != sweeps_.rend(); ++sweep) {
      const auto [first, count] = *sweep;
      rotations -= count;
      if (first + count < top) continue;
      kernels::active().rotate(rotations, count, panel + first * kLanes);
      top = std::min(top, first);
    }
  }

 private:
  /// Chases the bulge of Wilkinson's shift from `first` to `last`.
  void step(Vector& d, Vector& e, Index first, Index last) {
    const double gap = (d[last - 1] - d[last]) / 2, corner = e[last - 1] * e[last - 1];
    const double shift =
        d[last] - corner / (gap + std::copysign(std::sqrt(gap * gap + corner), gap));
    double x = d[first] - shift, bulge = e[first];
    for (Index i = first; i < last; ++i) {
      double scale = 1, square = x * x + bulge * bulge;
      if (square < 1e-200) {
        scale = std::max(std::abs(x), std::abs(bulge));
        x = scale > 0 ? x / scale : 1, bulge = scale > 0 ? bulge / scale : 0;
        square = x * x + bulge * bulge;
      }
      // Written so that the division and the square root, which set the pace, run side by side.
      const double inverse = 1 / square, radius = std::sqrt(square);
      const double c = x * inverse * radius, s = bulge * inverse * radius;
      if (i > first) e[i - 1] = radius * scale;
      const double mix = bulge * (d[i + 1] - d[i]) + 2 * x * e[i];
      d[i] += bulge * mix * inverse;
      d[i + 1] -= bulge * mix * inverse;
      x = e[i] = x * mix * inverse - e[i];
      if (i + 1 < last) bulge = s * e[i + 1], e[i + 1] *= c;
      rotations_.push_back({c, s});
    }
    sweeps_.emplace_back(first, last - first);
  }

  std::vector<Rotation> rotations_;
  std::vector<std::pair<Index, Index>> sweeps_;  // The first row of each, and its rotations.
};

}  // namespace

Spectrum symmetric_eigen(const Matrix& lower, Index count) {
  const Index order = lower.rows();
  require_memory(8.0 * order * (3 * order + count), "The eigen-decomposition",
                 "Use a smaller matrix.");
  double largest = 0;
  for (Index i = 0; i < order; ++i) {
    require(lower.row(i).head(i + 1).allFinite(),
            "values overflow in the eigen-solve; rescale the data");
    largest = std::max(largest, lower.row(i).head(i + 1).cwiseAbs().maxCoeff());
  }
  const double unit = std::ldexp(1.0, largest > 0 ? std::max(std::ilogb(largest), -1000) : 0);
  Tridiagonal reduced(lower, 1 / unit);
  const Sweeps sweeps(reduced.diagonal, reduced.subdiagonal);

  Indices ranking(order);
  std::iota(ranking.begin(), ranking.end(), 0);
  std::stable_sort(ranking.begin(), ranking.end(),
                   [&](Index a, Index b) { return reduced.diagonal[a] > reduced.diagonal[b]; });
  Spectrum spectrum{Vector(count), allocate(count, order)};
  for (Index i = 0; i < count; ++i) spectrum.values[i] = reduced.diagonal[ranking[i]] * unit;
  // Vectors that start in neighbouring rows skip the same sweeps, so they share a panel.
  Indices by_row(count);
  std::iota(by_row.begin(), by_row.end(), 0);
  std::sort(by_row.begin(), by_row.end(),
            [&](Index a, Index b) { return ranking[a] < ranking[b]; });
  parallel_for(ceil_div(count, kLanes), 12.0 * order * order * count, [&](Index p) {
    const Index* members = &by_row[p * kLanes];
    const Index lanes = std::min(kLanes, count - p * kLanes);
    const auto panel = Buffer<double>::zeros(order * kLanes);
    for (Index i = 0; i < lanes; ++i) panel.data()[ranking[members[i]] * kLanes + i] = 1;
    sweeps.replay(panel.data(), ranking[members[0]]);
    reduced.restore(panel.data(), lanes);
    const Matrix vectors = to_matrix(View<double>{panel.data(), lanes, order, 1, kLanes});
    for (Index i = 0; i < lanes; ++i) spectrum.vectors.row(members[i]) = vectors.row(i);
  });
  return spectrum;
}

Spectrum graded_eigen(const Matrix& lower, const Remeasure& remeasure, double negligible) {
  // Eigenvalues within this factor of the largest keep eleven digits.
  constexpr double kReliable = 1e-5;
  Spectrum spectrum = symmetric_eigen(lower);
  const Index order = lower.rows();
  for (Index first = 0; first < order && spectrum.values[first] > 0;) {
    const double top = spectrum.values[first];
    first = spectrum.count_above(kReliable * top);
    if (first == order || spectrum.values[first] + 16 * kEpsilon * top < negligible) break;
    const Matrix directions = spectrum.vectors.bottomRows(order - first);
    const Spectrum refined = symmetric_eigen(remeasure(directions));
    spectrum.values.tail(order - first) = refined.values.min(spectrum.values[first - 1]);
    spectrum.vectors.bottomRows(order - first) = product(refined.vectors, directions);
  }
  return spectrum;
}

Spectrum right_singular(const Matrix& z, double relative) {
  // The eigen-solve is on the smaller side.
  const bool wide = z.cols() > z.rows();
  const View<const double> tall = wide ? transposed(view(z)) : view(z);
  const Remeasure remeasure = [&](const Matrix& directions) {
    return gram(transposed(view(product(view(directions), transposed(tall)))));
  };
  const Matrix square = gram(tall);
  const double cut = relative * relative;
  Spectrum spectrum =
      graded_eigen(square, remeasure, square.size() ? cut * square.diagonal().maxCoeff() : 0);
  spectrum.truncate(square.size() ? spectrum.count_above(cut * std::max(spectrum.values[0], 0.0))
                                  : 0);
  if (!wide) return spectrum;

  spectrum.vectors = scale_rows(product(spectrum.vectors, z), spectrum.values.rsqrt());
  // Rounding in the weak directions is magnified by the strong ones; take those back out.
  for (Index i = spectrum.count_above(spectrum.values.size() ? 1e-4 * spectrum.values[0] : 0);
       i < spectrum.values.size(); ++i) {
    auto weak = spectrum.vectors.row(i);
    for (Index j = 0; spectrum.values[j] > 1e3 * spectrum.values[i]; ++j) {
      weak -= weak.dot(spectrum.vectors.row(j)) * spectrum.vectors.row(j);
    }
    weak.normalize();
  }
  return spectrum;
}

}  // namespace dafast::detail

#include "statistics/row_pass.hpp"

#include <cmath>
#include <mutex>
#include <optional>

#include "linalg/product.hpp"
#include "statistics/accumulate.hpp"
#include "statistics/fingerprint.hpp"

namespace dafast::detail {
namespace {

/// One attempt at the statistics, in given units and precision.
class RowPass {
 public:
  RowPass(const Dataset& data, const Census& census, const RowSource& source, bool per_class)
      : data_(data),
        census_(census),
        source_(source),
        classes_(data.n_classes),
        features_(source.features()),
        slots_(classes_, -1),
        magnitudes_(Vector::Zero(features_)) {
    result.per_class = per_class;
    result.resize(classes_, features_);
    result.counts = census.counts;
    Index residual_rows = 0;
    for (const Index rows : census.rows) residual_rows += std::max<Index>(rows - 1, 0);
    if (!per_class && residual_rows >= features_) slots_.assign(classes_, n_squares_++);
    for (Index k = 0; k < classes_ && per_class; ++k) {
      if (census.rows[k] > features_) slots_[k] = n_squares_++;
    }
  }

  /// Returns false if the data's magnitude, or a value that is not finite, spoiled the result.
  bool run(bool single) {
    if (n_squares_ > 0) take_squares(single);
    take_roots();
    const Vector diagonal = result.within().diagonal();
    if (!finite_ || !diagonal.allFinite() || !std::isfinite(result.means.sum())) return false;
    magnitudes_ = magnitudes_.max((diagonal / result.counts.sum()).sqrt());
    if (single && (magnitudes_ > 0 && magnitudes_ < 1e-10).any()) return false;
    return std::all_of(magnitudes_.begin(), magnitudes_.end(), is_ordinary);
  }

  Statistics result;

 private:
  /// For each of `classes`, its first row of any weight on a walk from `start` in steps of `step`.
  Indices find_rows(const Indices& classes, Index start, Index step) const {
    constexpr Index kUnwanted = -1, kWanted = -2;
    Indices found(classes_, kUnwanted), rows;
    for (const Index k : classes) found[k] = kWanted;
    for (Index row = start, left = classes.size(); left > 0; row += step) {
      if (row == data_.X.rows) row = 0;
      if (found[data_.labels[row]] == kWanted && weight_of(data_, row) > 0)
        found[data_.labels[row]] = row, --left;
    }
    for (const Index k : classes) rows.push_back(found[k]);
    return rows;
  }

  /// Each class's median of three rows from far apart: near its mean, and immune to one outlier.
  /// A small class takes any row, which cannot cost it more than a factor of its size.
  void choose_shifts(Matrix& shifts) const {
    constexpr Index kSmallClass = 16;
    Indices seen, large;
    for (Index k = 0; k < classes_; ++k) {
      if (slots_[k] >= 0 && census_.rows[k] > 0) seen.push_back(k);
      if (slots_[k] >= 0 && census_.rows[k] > kSmallClass) large.push_back(k);
    }
    constexpr Index kClassesAtOnce = 64;
    const auto in_groups = [&](Index count, const auto& body) {
      parallel_for(
          ceil_div(count, kClassesAtOnce), 4 * kElementWork * count * features_, [&](Index task) {
            body(task * kClassesAtOnce, std::min(kClassesAtOnce, count - task * kClassesAtOnce));
          });
    };
    const Indices first = find_rows(seen, 0, 1);
    in_groups(seen.size(), [&](Index start, Index size) {
      const Matrix rows = source_.gather({&first[start], size});
      for (Index i = 0; i < size; ++i) shifts.row(seen[start + i]) = rows.row(i);
    });
    const Indices last = find_rows(large, data_.X.rows - 1, -1);
    Indices middle = find_rows(large, data_.X.rows / 2, 1);
    for (std::size_t i = 0; i < large.size(); ++i) {
      // In sorted rows, the walk from the middle finds a class's first row again.
      const Index between = (middle[i] + last[i]) / 2;
      if (data_.labels[between] == large[i] && weight_of(data_, between) > 0) middle[i] = between;
    }
    in_groups(large.size(), [&](Index start, Index size) {
      const Matrix b = source_.gather({&middle[start], size}),
                   c = source_.gather({&last[start], size});
      for (Index i = 0; i < size; ++i) {
        auto a = shifts.row(large[start + i]);
        a = a.cwiseMin(b.row(i)).cwiseMax(a.cwiseMax(b.row(i)).cwiseMin(c.row(i)));
      }
    });
  }

  void take_squares(bool single) {
    // Until the pass is done, the means hold the shifts, and the corrections the offsets from them.
    choose_shifts(result.means);
    if (!accumulate_about(result.means, single, true)) accumulate_about(result.means, false, false);
    const Vector no_step = Vector::Zero(features_);
    std::mutex shared;
    parallel_ranges(classes_, 1, 4 * kElementWork * result.means.size(),
                    [&](Index first, Index last) {
                      Vector largest = no_step;
                      for (Index k = first; k < last; ++k) {
                        largest = largest.max(result.means.row(k).array().abs())
                                      .max(result.corrections.row(k).array().abs());
                        result.move_mean(k, no_step);
                      }
                      const std::lock_guard lock(shared);
                      magnitudes_ = magnitudes_.max(largest);
                    });
  }

  /// With `may_retry`, returns false if a shift was so far from its mean that digits were lost,
  /// and moves that shift to the mean.
  bool accumulate_about(Matrix& shifts, bool single, bool may_retry) {
    const double most_cancellation = single ? 1e2 : 1e3;
    Matrix& offsets = result.corrections;
    std::vector<Matrix> squares =
        accumulate({source_, data_, shifts, slots_, n_squares_, single}, offsets);
    offsets = scale_rows(std::move(offsets), inverse_or_zero(census_.counts));
    const Vector roots = census_.counts.sqrt();
    bool accurate = true;
    for (Index k = 0; k < (result.per_class ? classes_ : 1); ++k) {
      if (slots_[k] < 0) continue;
      const Index members = result.per_class ? 1 : classes_;
      Matrix& square = result.scatters[k].square = std::move(squares[slots_[k]]);
      const Vector raw = square.diagonal().transpose();
      finite_ &= raw.allFinite();
      for (Index first = k; first < k + members; first += kDepth) {
        const Index count = std::min(kDepth, k + members - first);
        add_gram(view(scale_rows(offsets.middleRows(first, count), roots.segment(first, count))),
                 square, Update::subtract);
      }
      if (!may_retry || !finite_) continue;
      for (const Index j : where(raw > most_cancellation * square.diagonal().transpose().array())) {
        shifts.col(j).segment(k, members) += offsets.col(j).segment(k, members);
        accurate = false;
      }
    }
    result.single_products = single && data_.X.scalar == Scalar::float32;
    return accurate;
  }

  void take_roots() {
    Indices small;
    double elements = 0;
    for (Index k = 0; k < classes_; ++k) {
      if (slots_[k] < 0 && census_.rows[k] > 0)
        small.push_back(k), elements += double(census_.rows[k]) * features_;
    }
    if (small.empty()) return;
    if (!data_.X.is_sparse()) require_memory(8 * elements, "Wide data", "Select fewer features.");
    ClassOrder<Index> order;
    order.sort(data_.labels.data, data_.X.rows, classes_,
               [&](Index i) { return slots_[data_.labels[i]] < 0 && weight_of(data_, i) > 0; });
    // The others are measured from a class's first row, which must therefore count.
    for (const Index k : small) {
      const auto first = order.rows.begin() + order.starts[k], last = first + order.of(k).size;
      std::iter_swap(first, std::max_element(first, last, [&](Index a, Index b) {
                       return weight_of(data_, a) < weight_of(data_, b);
                     }));
    }
    std::vector<std::shared_ptr<const RootRows>> roots(small.size());
    parallel_for(small.size(), 4 * kElementWork * elements,
                 [&](Index i) { roots[i] = take_root(small[i], order.of(small[i])); });
    for (std::size_t i = 0; i < small.size(); ++i) {
      magnitudes_ = magnitudes_.max(result.means.row(small[i]).array().abs());
      result.scatters[result.group_of(small[i])].add(roots[i]);
    }
  }

  /// The n rows of a class have the scatter of n - 1: all but the first, centred on a point
  /// between it and the mean. Unlike the plain residuals, those are linearly independent.
  std::shared_ptr<const RootRows> take_root(Index label, Span<const Index> rows) {
    const Span<const Index> rest(rows.data + 1, rows.size - 1);
    const Vector first = source_.gather({rows.data, 1}).row(0);
    const double count = census_.counts[label], first_share = weight_of(data_, rows[0]) / count;
    Vector shares(rest.size), origin = first;
    for (Index i = 0; i < rest.size; ++i) shares[i] = weight_of(data_, rest[i]) / count;

    OwnedRows table;
    Vector offset = Vector::Zero(features_);
    if (data_.X.is_sparse() && !source_.feature_map) {
      // Only a column that most of the weight fills can lie far from zero beside its spread.
      Vector filled = Vector::Zero(features_), typical = filled;
      for (Index i = rows.size - 1; i >= 0; --i) {
        for_each_entry(data_.X, rows[i], [&](Index j, double value) {
          if (value != 0) filled[j] += weight_of(data_, rows[i]), typical[j] = value;
        });
      }
      origin = (2 * filled > count).select(typical, 0.0);
      table = OwnedRows::gather(data_.X, rest, origin);
      if (!source_.is_plain())
        table.scale_columns(source_.inverse_units), origin *= source_.inverse_units;
      offset = first_share * (first - origin);
      for (Index i = 0; i < rest.size; ++i) {
        for_each_entry(table.input(), i,
                       [&](Index j, double value) { offset[j] += shares[i] * value; });
      }
    } else {
      table.dense = source_.gather(rest);
      for (Index i = 0; i < rest.size; ++i)
        offset += shares[i] * (table.dense.row(i).array() - origin);
    }
    result.means.row(label) = origin;
    result.move_mean(label, offset);

    Vector centre =
        (offset + std::sqrt(first_share) * (first - origin)) / (1 + std::sqrt(first_share));
    Vector weights = (shares * count).sqrt();
    if (table.is_sparse())
      return std::make_shared<RootRows>(std::move(table), std::move(centre), std::move(weights));
    for (Index i = 0; i < rest.size; ++i)
      table.dense.row(i) = (table.dense.row(i).array() - origin - centre) * weights[i];
    return std::make_shared<RootRows>(std::move(table));
  }

  const Dataset& data_;
  const Census& census_;
  const RowSource& source_;
  Index classes_, features_, n_squares_ = 0;
  Indices slots_;
  Vector magnitudes_;
  bool finite_ = true;
};

/// For each column, 1 or the power of two that brings it to an ordinary magnitude.
Vector choose_units(const RowSource& source) {
  Vector largest = Vector::Zero(source.features());
  Matrix block(std::min<Index>(source.X.rows, 64), source.features());
  for (Index first = 0; first < source.X.rows; first += block.rows()) {
    const Index count = std::min(block.rows(), source.X.rows - first);
    source.read(first, count, block.data());
    for (Index i = 0; i < count; ++i) largest = largest.max(block.row(i).array().abs());
    checkpoint();
  }
  return largest.unaryExpr([](double magnitude) {
    return magnitude == 0 || (magnitude > 1e-30 && magnitude < 1e30)
               ? 1
               : std::ldexp(1.0, std::max(std::ilogb(magnitude), -1000));
  });
}

}  // namespace

Statistics take_statistics(const Dataset& data, const PassOptions& options) {
  const Census census(data);
  const Input& X = data.X;
  RowSource source{X, options.feature_map};
  require_memory(56.0 * data.n_classes * source.features(), "The means of this many classes",
                 "Use fewer classes or features.");
  if (census.observations == 0) {
    check_finite(X);
    return RowPass(data, census, source, options.per_class).result;
  }
  if (std::find(data.weights.begin(), data.weights.end(), 0.0) != data.weights.end())
    check_finite(X);

  // Products of bytes are exact in float32. Narrow or small float32 input gains nothing from it.
  constexpr double kWorthSingle = 2e7;
  const bool exact = X.scalar == Scalar::uint8 && data.weights.empty();
  const bool rounded = X.scalar == Scalar::float32 && options.allow_single &&
                       (census.counts == 0 || census.counts > 1e-6).all() &&
                       double(X.rows) * X.cols * X.cols > kWorthSingle;
  const bool single = (exact || rounded) && source.is_plain() && !X.is_sparse() && X.cols > 8;

  std::optional<RowPass> summary(std::in_place, data, census, source, options.per_class);
  if (!summary->run(single)) {
    check_finite(X);
    const Vector units = choose_units(source);
    source.inverse_units = units.inverse();
    summary.emplace(data, census, source, options.per_class);
    summary->run(false);
    summary->result.units = units;
  }
  Statistics& result = summary->result;
  result.observations = census.observations;
  result.precision = precision_of(X);
  if (options.take_fingerprints)
    result.fingerprints = collect_fingerprints(data, result.fingerprints_wanted());
  return std::move(result);
}

}  // namespace dafast::detail

#include "statistics/summarize.hpp"

#include <cmath>
#include <mutex>
#include <optional>

#include "linalg/product.hpp"
#include "statistics/accumulate.hpp"

namespace dafast::detail {
namespace {

double weight_of(const Dataset& data, Index row) {
  return data.weights.empty() ? 1 : data.weights[row];
}

/// One attempt at the statistics, in given units and precision.
class Summary {
 public:
  Summary(const Dataset& data, const Census& census, const RowSource& source, bool per_class)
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
    const bool sparse = data_.X.is_sparse() && !source_.feature_map;
    Table table = sparse ? Table::gather(data_.X, rest) : Table{source_.gather(rest)};
    if (sparse && source_.inverse_units.size() > 0) table.scale_columns(source_.inverse_units);
    const Vector first = source_.gather({rows.data, 1}).row(0);
    const double count = census_.counts[label];

    Vector offset = Vector::Zero(features_), weights(rest.size), expanded(sparse ? features_ : 0);
    for (Index i = 0; i < rest.size; ++i) {
      if (sparse) read_rows(row_range(table.input(), i, 1), expanded.data(), features_);
      const Eigen::Map<const Vector> row(sparse ? expanded.data() : &table.dense(i, 0), features_);
      weights[i] = weight_of(data_, rest[i]);
      offset += weights[i] / count * (row - first);
    }
    result.means.row(label) = first;
    result.move_mean(label, offset);
    offset /= 1 + std::sqrt(weight_of(data_, rows[0]) / count);
    weights = weights.sqrt();
    if (sparse) return std::make_shared<RootRows>(std::move(table), first + offset, weights);
    for (Index i = 0; i < rest.size; ++i)
      table.dense.row(i) = (table.dense.row(i).array() - first - offset) * weights[i];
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

std::vector<std::uint64_t> collect_fingerprints(const Dataset& data, Index wanted) {
  // Data with few distinct rows among this many is not wide, whatever the rest holds.
  const Index limit = std::min(data.X.rows, 4096 + 64 * wanted);
  std::vector<std::uint64_t> found;
  for (Index first = 0, count = wanted; first < limit && Index(found.size()) < wanted;
       first += count, count *= 2) {
    Indices rows;
    for (Index i = first; i < std::min(limit, first + count); ++i) {
      if (weight_of(data, i) > 0) rows.push_back(i);
    }
    const Index known = found.size();
    found.resize(known + rows.size());
    parallel_ranges(rows.size(), 1, 2 * kElementWork * rows.size() * data.X.cols,
                    [&](Index begin, Index end) {
                      Vector row(data.X.cols);
                      for (Index i = begin; i < end; ++i) {
                        read_rows(row_range(data.X, rows[i], 1), row.data(), row.size());
                        found[known + i] = fingerprint(row);
                      }
                    });
    std::sort(found.begin(), found.end());
    found.erase(std::unique(found.begin(), found.end()), found.end());
  }
  return found;
}

}  // namespace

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

Statistics summarize(const Dataset& data, const SummaryOptions& options) {
  const Census census(data);
  const Input& X = data.X;
  RowSource source{X, options.feature_map};
  require_memory(56.0 * data.n_classes * source.features(), "The means of this many classes",
                 "Use fewer classes or features.");
  if (census.observations == 0) {
    check_finite(X);
    return Summary(data, census, source, options.per_class).result;
  }
  if (std::find(data.weights.begin(), data.weights.end(), 0.0) != data.weights.end())
    check_finite(X);

  // Products of bytes are exact in float32. Narrow or small float32 input gains nothing from it.
  constexpr double kWorthSingle = 2e7;
  const bool exact = X.scalar == Scalar::uint8 && data.weights.empty();
  const bool rounded = X.scalar == Scalar::float32 && options.allow_single &&
                       double(X.rows) * X.cols * X.cols > kWorthSingle;
  const bool single = (exact || rounded) && source.is_plain() && !X.is_sparse() && X.cols > 8;

  std::optional<Summary> summary(std::in_place, data, census, source, options.per_class);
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

// The public face of `Statistics`.

#include <cmath>

#include "linalg/product.hpp"
#include "statistics/fingerprint.hpp"
#include "statistics/row_pass.hpp"

namespace dafast {
namespace {

using namespace detail;

/// The state for writing: a copy, if a model or another object shares it.
Statistics& own(std::shared_ptr<const Statistics>& state) {
  if (state.use_count() > 1) state = std::make_shared<Statistics>(*state);
  return const_cast<Statistics&>(*state);
}

/// Whether `add_row` can take each row: no unit need change, and nothing can go wrong halfway.
bool suits_single_rows(const Statistics& s, const Dataset& batch, Vector& row) {
  const Index n = batch.X.rows;
  const bool fits = batch.labels.size == n && (batch.weights.empty() || batch.weights.size == n) &&
                    batch.n_classes == s.classes() && batch.X.cols == s.features() &&
                    s.features() > 0;
  if (!fits || !ClassStatistics::is_small(n, s.classes()) || (s.units != 1).any()) return false;
  check_structure(batch.X);
  row.resize(s.features());
  for (Index i = 0; i < n; ++i) {
    const Index k = batch.labels[i];
    const double weight = weight_of(batch, i);
    // A step towards a much heavier row would round away what the mean had.
    if (k < 0 || k >= s.classes() ||
        !(weight > 1e-50 && weight < (s.counts[k] > 0 ? 1e3 * s.counts[k] : 1e50)))
      return false;
    if (!read_rows(row_range(batch.X, i, 1), row.data(), row.size())) return false;
    if (!std::all_of(row.begin(), row.end(), [](double x) { return is_ordinary(std::abs(x)); }))
      return false;
  }
  return n > 0;
}

/// Welford's update, which touches one class and needs none of a pass's set-up.
void add_row(Statistics& s, const Dataset& batch, Index i, Vector& gap) {
  const Index k = batch.labels[i];
  const double count = s.counts[k], weight = weight_of(batch, i), total = count + weight;
  read_rows(row_range(batch.X, i, 1), gap.data(), gap.size());
  if (count == 0) {
    s.means.row(k) = gap;
  } else {
    gap = ((gap - s.means.row(k).array()) - s.corrections.row(k).array()) *
          std::sqrt(count / total * weight);
    s.scatters[s.group_of(k)].add_row(gap);
    s.move_mean(k, gap *= std::sqrt(weight / count / total));
  }
  s.counts[k] = total;
  s.observations += std::max(weight, 1.0);
  s.precision = std::max(s.precision, precision_of(batch.X));
  if (Index(s.fingerprints.size()) >= s.fingerprints_wanted()) return;
  const std::uint64_t hash = fingerprint(batch.X, i);
  const auto at = std::lower_bound(s.fingerprints.begin(), s.fingerprints.end(), hash);
  if (at == s.fingerprints.end() || *at != hash) s.fingerprints.insert(at, hash);
}

Array in_plain_units(Matrix square, const Vector& units) {
  return to_array(scale_rows(scale_columns(std::move(square), units), units));
}

}  // namespace

void check_input(const Input& X, const Execution& execution) {
  const Scope scope(execution);
  check_structure(X);
  check_finite(X);
}

ClassStatistics::ClassStatistics(bool per_class) {
  auto state = std::make_shared<Statistics>();
  state->per_class = per_class;
  state_ = std::move(state);
}

ClassStatistics::ClassStatistics(std::shared_ptr<const Statistics> state)
    : state_(std::move(state)) {}

ClassStatistics ClassStatistics::from_moments(Span<const double> counts, const Input& means,
                                              const Input& covariances) {
  check_structure(means, "means");
  check_structure(covariances, "covariances");
  const Index classes = counts.size, features = means.cols;
  require(means.rows == classes && features > 0 && covariances.rows == classes * features &&
              covariances.cols == features,
          "for ", classes, " classes, means is ", means.rows, " x ", features,
          " and covariances is ", covariances.rows, " x ", covariances.cols);
  check_finite(means, "means");
  check_finite(covariances, "covariances");
  auto s = std::make_shared<Statistics>();
  s->resize(classes, features);
  s->counts = to_vector(counts);
  require(std::isfinite(s->counts.sum()) && (s->counts >= 0).all(),
          "counts must be finite and not negative");
  s->means = read_matrix(means);
  for (Index k = 0; k < classes; ++k)
    s->scatters[k].square = counts[k] * read_matrix(row_range(covariances, k * features, features));
  s->observations = s->counts.sum();
  return ClassStatistics(std::move(s));
}

ClassStatistics& ClassStatistics::update(const Dataset& batch, const Execution& execution) {
  if (Vector row; suits_single_rows(*state_, batch, row)) {
    Statistics& s = own(state_);
    for (Index i = 0; i < batch.X.rows; ++i) add_row(s, batch, i, row);
    return *this;
  }
  const Scope scope(execution);
  require(n_features() == 0 || batch.X.cols == n_features(), "X has ", batch.X.cols,
          " features but earlier batches had ", n_features());
  PassOptions options{per_class()};
  options.take_fingerprints =
      Index(state_->fingerprints.size()) < batch.X.cols + std::max(batch.n_classes, n_classes());
  return *this += ClassStatistics(std::make_shared<Statistics>(take_statistics(batch, options)));
}

ClassStatistics& ClassStatistics::operator+=(const ClassStatistics& other) {
  const std::shared_ptr<const Statistics> addend = other.state_;  // Also right for a += a.
  if (n_features() == 0 && n_classes() <= addend->classes() && per_class() == addend->per_class) {
    state_ = addend;
    return *this;
  }
  // A merge can be cancelled or run out of memory halfway, so it works on a copy.
  auto sum = std::make_shared<Statistics>(*state_);
  sum->merge(*addend);
  state_ = std::move(sum);
  return *this;
}

ClassStatistics ClassStatistics::relabelled(Span<const std::int32_t> positions,
                                            Index n_classes) const {
  const Statistics& old = *state_;
  require(positions.size == old.classes() && n_classes >= old.classes(), "there are ",
          positions.size, " positions among ", n_classes, " for ", old.classes(), " classes");
  auto s = std::make_shared<Statistics>(old);
  s->resize(n_classes, old.features());
  s->counts.setZero(), s->means.setZero(), s->corrections.setZero();
  if (old.per_class) s->scatters.assign(n_classes, {});
  std::vector<bool> taken(n_classes);
  for (Index k = 0; k < old.classes(); ++k) {
    const Index to = positions[k];
    require(to >= 0 && to < n_classes && !taken[to], "position ", to,
            " is out of range or repeated");
    taken[to] = true;
    s->counts[to] = old.counts[k];
    s->means.row(to) = old.means.row(k);
    s->corrections.row(to) = old.corrections.row(k);
    if (old.per_class) s->scatters[to] = old.scatters[k];
  }
  return ClassStatistics(std::move(s));
}

bool ClassStatistics::per_class() const { return state_->per_class; }
Index ClassStatistics::n_classes() const { return state_->classes(); }
Index ClassStatistics::n_features() const { return state_->features(); }
std::vector<double> ClassStatistics::counts() const { return to_std(state_->counts); }
Array ClassStatistics::means() const {
  return to_array(scale_columns(state_->means, state_->units));
}

Array ClassStatistics::within_scatter(const Execution& execution) const {
  const Scope scope(execution);

  return in_plain_units(state_->within().whole(), state_->units);
}

Array ClassStatistics::between_scatter(const Execution& execution) const {
  const Scope scope(execution);
  const Statistics& s = *state_;
  require_square_fits(n_features(), 2);
  if (s.observations == 0) return in_plain_units(zeros(n_features(), n_features()), s.units);
  const Vector shares = s.counts / s.counts.sum();
  Matrix centred = s.means_from(s.centre(shares));
  centred.array().rowwise() -= weighted_sum(centred, shares);
  return in_plain_units(gram(view(scale_rows(std::move(centred), s.counts.sqrt()))), s.units);
}

}  // namespace dafast

// The public face of `Statistics`.

#include <cmath>

#include "dafast/sums.hpp"
#include "linalg/product.hpp"
#include "statistics/row_pass.hpp"
#include "statistics/saved_form.hpp"
#include "statistics/single_rows.hpp"

namespace dafast {
namespace {

using namespace detail;

/// The state for writing: a copy, if a model or another object shares it.
Statistics& own(std::shared_ptr<const Statistics>& state) {
  if (state.use_count() > 1 || state->saved_form.peek())
    state = std::make_shared<Statistics>(*latest_form(state));
  return const_cast<Statistics&>(*state);
}

/// Whether a stream should keep each class's scatter although the pooled one was asked for. To
/// judge a column that varies only between classes, the rank policy needs them, and by then the
/// rows are gone.
bool may_need_classes(const Statistics& s) {
  constexpr double kFewElements = 1 << 20;  // 8 MB. A stream that would need more refuses to judge.
  const double d = s.features();
  if (d * s.rows.min(d).sum() > std::max(kFewElements, d * d)) return false;
  const Indices flat = where(s.within().diagonal() == 0);
  if (flat.empty()) return false;
  const Indices seen = where(s.counts > 0);
  if (seen.size() < 2) return true;
  for (const Index j : flat) {
    for (const Index k : seen) {
      if (s.means(k, j) != s.means(seen[0], j)) return true;
    }
  }
  return false;
}

void pool_if_possible(Statistics& s) {
  if (s.by_class && !s.per_class && !may_need_classes(s)) s.pool();
}

Statistics statistics_to_add(const Statistics& s, const Dataset& batch) {
  const bool is_first = s.classes_seen() == 0;
  Statistics part = take_statistics(batch, {s.per_class || (s.by_class && !is_first)});
  if (!part.by_class && is_first && may_need_classes(part)) part = take_statistics(batch, {true});
  part.per_class = s.per_class;
  return part;
}

Array in_plain_units(Matrix square, const Vector& units) {
  return to_array(scale_rows(scale_columns(std::move(square), units), units));
}

}  // namespace

bool needs_class_scatter(const ClassStatistics& stream, const ClassStatistics& batch) {
  const Statistics &s = *stream.state(), &part = *batch.state();
  if (part.by_class) return false;
  return s.classes_seen() == 0 ? may_need_classes(part) : s.by_class;
}

ClassStatistics::ClassStatistics(bool per_class) {
  auto state = std::make_shared<Statistics>();
  state->per_class = per_class;
  state_ = std::move(state);
}

ClassStatistics::ClassStatistics(std::shared_ptr<const Statistics> state)
    : state_(std::move(state)) {}

bool ClassStatistics::is_brief(const Dataset& batch) { return is_few_rows(batch); }

ClassStatistics& ClassStatistics::update(const Dataset& batch, const Execution& execution) {
  if (Vector scratch; suits_single_rows(*state_, batch, scratch)) {
    const Execution uninterrupted{execution.threads};
    const Scope scope(uninterrupted);
    Statistics& s = own(state_);
    add_single_rows(s, batch, scratch);
    pool_if_possible(s);
    return *this;
  }
  const Scope scope(execution);
  state_->require_scatter();
  require(n_features() == 0 || batch.X.cols == n_features(), "X has ", batch.X.cols,
          " features but earlier batches had ", n_features());
  return *this += ClassStatistics(std::make_shared<Statistics>(statistics_to_add(*state_, batch)));
}

ClassStatistics& ClassStatistics::operator+=(const ClassStatistics& other) {
  const std::shared_ptr<const Statistics> addend = latest_form(other.state_);  // Right for a += a.
  if (n_features() == 0 && n_classes() <= addend->classes() && per_class() == addend->per_class) {
    state_ = addend;
    return *this;
  }
  // A merge can be cancelled or run out of memory halfway, so it works on a copy.
  auto sum = std::make_shared<Statistics>(*latest_form(state_));
  sum->merge(*addend);
  pool_if_possible(*sum);
  state_ = std::move(sum);
  return *this;
}

ClassStatistics ClassStatistics::relabelled(Span<const std::int32_t> positions,
                                            Index n_classes) const {
  const Statistics& old = *latest_form(state_);
  require(positions.size == old.classes() && n_classes >= old.classes(), "there are ",
          positions.size, " positions among ", n_classes, " for ", old.classes(), " classes");
  std::vector<bool> taken(n_classes);
  for (const Index to : positions) {
    require(to >= 0 && to < n_classes && !taken[to], "position ", to,
            " is out of range or repeated");
    taken[to] = true;
  }
  return ClassStatistics(std::make_shared<Statistics>(old.renumbered(positions, n_classes)));
}

bool ClassStatistics::per_class() const { return state_->per_class; }
bool ClassStatistics::is_pooled() const { return !state_->by_class; }
bool ClassStatistics::has_scatter() const { return state_->has_scatter; }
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
  if (s.classes_seen() == 0) return to_array(zeros(n_features(), n_features()));
  const Matrix root = scale_rows(s.centred_means(s.counts / s.counts.sum()), s.counts.sqrt());
  return in_plain_units(gram(view(root)), s.units);
}

}  // namespace dafast

// A residual in column j adds to row j of its class's square. The rows of the squares are dealt
// out among owners, so no square is kept twice. In each round, threads first decode a piece of the
// data each and sort its residuals by owner, and then each owner adds its own. Every sum so gets
// its terms in the order of the data, however many threads there are.

#include "statistics/sparse_pass.hpp"

#include "rows/sparse_origin.hpp"
#include "statistics/census.hpp"

namespace dafast::detail {
namespace {

struct Residual {
  Index column;
  double value;
};

/// The products of one residual with itself and those before it in its row.
struct Term {
  Index row;                   ///< Of the data.
  std::uint32_t first, count;  ///< Of the piece's residuals; the last is this term's own.
};

/// Some rows, decoded.
struct alignas(64) Piece {
  std::vector<Residual> residuals;
  std::vector<std::vector<Term>> terms;  ///< For each owner.
};

class SparsePass {
 public:
  SparsePass(const PassPlan& plan, Index owners, Matrix& sums)
      : squares(zero_squares(plan.n_squares, sums.cols())),
        plan_(plan),
        sums_(sums),
        owners_(owners),
        owner_of_(sums.cols()) {
    constexpr Index kColumnsTogether = 8;  // A cache line of `sums`.
    for (Index j = 0; j < sums.cols(); ++j) owner_of_[j] = j / kColumnsTogether % owners;
    for (Index k = 0; k < plan.shifts.rows(); ++k) origins_.emplace_back(plan.shifts.row(k));
    sums.setZero();
  }

  void decode(Index first, Index last, Piece& piece) const {
    piece.residuals.clear();
    piece.terms.resize(owners_);
    for (std::vector<Term>& terms : piece.terms) terms.clear();
    for (Index i = first; i < last; ++i) {
      const Index k = plan_.data.labels[i];
      if (plan_.slots[k] < 0) continue;
      Term term{i, static_cast<std::uint32_t>(piece.residuals.size()), 0};
      origins_[k].for_each_residual(plan_.source.X, i, [&](Index j, double value) {
        piece.residuals.push_back({j, value});
        ++term.count;
        piece.terms[owner_of_[j]].push_back(term);
      });
    }
  }

  void add(const Piece& piece, Index owner) {
    for (const Term& term : piece.terms[owner]) {
      const Span<const Residual> residuals(&piece.residuals[term.first], term.count);
      const auto [j, value] = residuals[residuals.size - 1];
      const Index k = plan_.data.labels[term.row];
      const double weighted = weight_of(plan_.data, term.row) * value;
      sums_(k, j) += weighted;
      double* row = &squares[plan_.slots[k]](j, 0);
      for (const auto& [column, other] : residuals) row[column] += weighted * other;
    }
  }

  std::vector<Matrix> squares;

 private:
  const PassPlan& plan_;
  Matrix& sums_;
  Index owners_;
  Indices owner_of_;
  std::vector<SparseOrigin> origins_;
};

/// The end of the piece that starts at row `first`.
Index end_of_piece(const Input& X, Index first) {
  // Rows count too, since a shift may give an empty one residuals. Under a megabyte, decoded.
  constexpr Index kMostEntries = 1 << 14;
  Index last = first;
  for (Index entries = 0; last < X.rows && entries < kMostEntries; ++last)
    entries += 1 + X.offsets[X.row_selection[last] + 1] - X.offsets[X.row_selection[last]];
  return last;
}

}  // namespace

std::vector<Matrix> accumulate_sparse(const PassPlan& plan, Matrix& sums) {
  constexpr Index kPiecesPerThread = 2, kOwnersPerThread = 8;  // Later rows of a square are longer.
  const Input& X = plan.source.X;
  const double entries = stored_entries(X), work = kElementWork * entries * (1 + entries / X.rows);
  const Index threads = threads_for(work), owners = kOwnersPerThread * threads;
  SparsePass pass(plan, owners, sums);
  std::vector<Piece> pieces(kPiecesPerThread * threads);
  for (Index first = 0; first < X.rows;) {
    Indices bounds{first};
    while (bounds.size() <= pieces.size() && bounds.back() < X.rows)
      bounds.push_back(end_of_piece(X, bounds.back()));
    const Index count = bounds.size() - 1;
    parallel_for(count, work, [&](Index p) { pass.decode(bounds[p], bounds[p + 1], pieces[p]); });
    parallel_for(owners, work, [&](Index task) {
      for (Index p = 0; p < count; ++p) pass.add(pieces[p], owners - 1 - task);
    });
    first = bounds.back();
  }
  return std::move(pass.squares);
}

}  // namespace dafast::detail

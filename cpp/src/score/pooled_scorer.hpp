// Squared distances from classes that share a covariance, as those of LDA do.
#pragma once

#include "model/model.hpp"
#include "runtime/lazy.hpp"
#include "score/row_weights.hpp"
#include "score/scorer.hpp"

namespace dafast::detail {

/// Its output for a class is `bias` less half the squared distance. A row is whitened only once.
class PooledScorer : public Scorer {
 public:
  /// The squared distance is the sum of those under `gaussians`, which lie at one centre. `means`
  /// are those of the classes less that centre.
  PooledScorer(const std::vector<Gaussian<double>>& gaussians, const Matrix& means,
               const Vector& bias, bool whitening_suits_float32);

  Index outputs() const override { return exact_.bias.size(); }
  void prepare(const Input& X, bool in_float32) const override;
  Index scratch_rows() const override { return features_ + scaled_rows_ + most_rows_ + 1; }
  double row_work() const override { return row_work_; }
  bool has_deep_products() const override { return features_ > kernels::kDeepestUncopied; }
  bool score(const Batch<double>& batch) const override { return score(batch, exact_); }
  bool allows_float32(const Input& X) const override;
  bool score(const Batch<float>& batch) const override { return score(batch, rounded()); }

  bool float32_suffices() const { return float32_suffices_; }

  /// Writes the squared distances straight to `out`: of one row, or for many classes and few
  /// features. Returns false where it does not apply, or if a value was not finite.
  bool write_distances(const Input& X, const Output& out) const;

 private:
  /// A linear map of the rows. The squared distance after it is added, or else subtracted.
  template <class T>
  struct Term {
    /// Of the centred rows. It may lack weights, or have taken its scale into them.
    Gaussian<T> map;
    MatrixOf<T> means;  ///< The classes' means after the map, and then a column of ones.
    bool is_subtracted;
  };

  template <class T>
  struct Terms {
    VectorOf<T> centre;
    std::vector<Term<T>> terms;
    VectorOf<T> bias;
    Buffer<T> strips,
        squares;  ///< For `write_distances`: the means as `PointDistances` takes them.
  };

  /// A term's two products, for one or two rows.
  struct RowTerm {
    RowWeights map, means;
  };

  void add_term(Gaussian<double> map, const Matrix& means, bool is_subtracted);
  bool can_write_distances() const;
  template <class T>
  void pack_means(const Matrix& means, const Vector& bias, Terms<T>& sum) const;
  const Terms<float>& rounded() const;
  const RowTerm& row_term(Index number) const;
  template <class T>
  kernels::Panel<T> map_rows(const Batch<T>& batch, const Terms<T>& sum, Index term) const;
  template <class T>
  bool write_distances(const Input& X, const Output& out, const Terms<T>& sum) const;
  template <class T>
  bool score(const Batch<T>& batch, const Terms<T>& sum) const;
  bool write_row_distances(const Input& row, const Output& out) const;

  Terms<double> exact_;
  Lazy<Terms<float>> rounded_;
  Lazy<std::vector<RowTerm>> row_terms_;
  Index features_, most_rows_ = 0;
  Index scaled_rows_ = 0;  // Of scratch, for the terms that have a scale.
  double row_work_ = 0;
  bool by_differences_, float32_suffices_;
};

}  // namespace dafast::detail

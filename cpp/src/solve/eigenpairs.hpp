// Eigenvectors as the public calls return them.
#pragma once

#include "dafast/eigh.hpp"
#include "linalg/symmetric_eigen.hpp"

namespace dafast::detail {

/// Makes each vector's largest entry positive, and turns the vectors into columns.
inline Eigenpairs to_eigenpairs(Spectrum spectrum) {
  Matrix& vectors = spectrum.vectors;
  for_rows(vectors, [&](Index i) {
    if (-vectors.row(i).minCoeff() > vectors.row(i).maxCoeff()) vectors.row(i) *= -1;
  });
  Array columns{vectors.cols(), vectors.rows(), {}};
  columns.values.reserve(vectors.size());
  advise_huge_pages(columns.values.data(), vectors.size() * sizeof(double));
  columns.values.resize(vectors.size());
  const auto copy = [&](Index first, Index last) {
    copy_rows(transposed(view(vectors.middleCols(first, last - first))),
              &columns.values[first * columns.cols], columns.cols);
  };
  parallel_ranges(columns.rows, kPanel<double>, kElementWork * vectors.size(), copy);
  return {to_std(spectrum.values), std::move(columns)};
}

}  // namespace dafast::detail

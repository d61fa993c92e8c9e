// The payload of a model file: its kind, its metadata, and named arrays.
//
// A released version never changes. A new array makes a new version, and a migration here turns the
// older payloads into today's arrays, so that one set of checks serves every version.
#pragma once

#include "dafast/model_file.hpp"
#include "file/bytes.hpp"
#include "model/arrays.hpp"
#include "statistics/statistics.hpp"

namespace dafast::detail {

constexpr std::uint32_t kFormatVersion = 2;

/// In the order of `ModelFile::content`.
enum class Content { statistics, linear, quadratic, kernel, predictor };

// payload.cpp
void write_payload(const ModelFile& file, Writer& out);
ModelFile read_payload(Reader& in, std::uint32_t version);

// content.cpp
Arrays content_arrays(const ModelFile& file);
/// `is_migrated` says that the arrays came from version 1, whose roots show the rows.
ModelFile read_content(Content kind, const Arrays& arrays, bool is_migrated);

// statistics_arrays.cpp
/// `statistics` are in their saved form. Without `with_scatter`, their scatters are left out.
void write_statistics(const Statistics& statistics, bool with_scatter, ArrayWriter& out);
std::shared_ptr<Statistics> read_statistics(ArrayReader& in, bool roots_are_canonical);
/// A scatter's form is the number of rows in its dense root, or this.
constexpr Index kTriangleForm = -1;
void write_dense_scatters(std::vector<std::int64_t> forms, std::vector<double> triangles,
                          std::vector<double> roots, Index features, ArrayWriter& out);
/// The sparse root with this `number` belongs to this `scatter`.
void write_sparse_root(const OwnedRows& rows, const Vector& centre, const Vector& weights,
                       Index scatter, Index number, ArrayWriter& out);

// version_1.cpp
Arrays migrate_version_1(Content kind, Reader& in);

}  // namespace dafast::detail

// Class statistics as named arrays.

#include "file/format.hpp"
#include "statistics/saved_form.hpp"

namespace dafast::detail {
namespace {

constexpr Index kAny = ArrayReader::kAny;

Index triangle_size(Index order) { return order * (order + 1) / 2; }

void write_scatters(const Statistics& s, ArrayWriter& out) {
  std::vector<std::int64_t> forms;
  std::vector<double> triangles, roots;
  Index sparse_roots = 0;
  for (const Scatter& scatter : s.scatters) {
    Index form = scatter.is_square() ? kTriangleForm : 0;
    for (Index i = 0; i < scatter.square.rows(); ++i)
      triangles.insert(triangles.end(), &scatter.square(i, 0), &scatter.square(i, i) + 1);
    for (const auto& root : scatter.roots) {
      const Matrix& dense = root->stored.dense;
      roots.insert(roots.end(), dense.data(), dense.data() + dense.size());
      form += dense.rows();
      if (root->stored.is_sparse())
        write_sparse_root(root->stored, root->centre, root->weights, forms.size(), sparse_roots++,
                          out);
    }
    forms.push_back(form);
  }
  write_dense_scatters(std::move(forms), std::move(triangles), std::move(roots), s.features(), out);
}

void add_root(std::shared_ptr<RootRows> root, Scatter& scatter, bool may_be_tall = false) {
  const Index rows = root->stored.rows();
  const bool is_wide = scatter.root_rows + rows < root->stored.cols();
  require(rows > 0 && !scatter.is_square() && (is_wide || may_be_tall) && root->squares.allFinite(),
          "the root of a scatter has the wrong shape or size");
  scatter.add(std::move(root));
}

void read_sparse_roots(ArrayReader& in, bool may_be_tall, Statistics& s) {
  for (Index number = 0;; ++number) {
    const std::string name = message("sparse_root_", number);
    if (!in.has(name + "_scatter")) return;
    Scatter& scatter = s.scatters[in.integer(name + "_scatter", 0, Index(s.scatters.size()) - 1)];
    OwnedRows rows = in.sparse_rows(name, s.features());
    Vector centre = in.vector(name + "_centre", s.features());
    Vector weights = in.vector(name + "_weights", rows.rows());
    add_root(std::make_shared<RootRows>(std::move(rows), std::move(centre), std::move(weights)),
             scatter, may_be_tall);
  }
}

void read_scatters(ArrayReader& in, bool roots_are_canonical, Statistics& s) {
  const Index d = s.features();
  const Indices forms =
      in.integers("scatter_forms", s.scatters.size(), kTriangleForm, std::max<Index>(d - 1, 0));
  double triangle_values = 0, root_rows = 0;
  for (const Index form : forms) {
    if (form == kTriangleForm) triangle_values += triangle_size(d);
    if (form != kTriangleForm) root_rows += form;
  }
  const Vector triangles = in.vector("scatter_triangles", kAny);
  const Matrix roots = in.matrix("scatter_roots", kAny, d);
  require(triangles.size() == triangle_values && roots.rows() == root_rows,
          "the scatters do not add up");

  Index next_value = 0, next_row = 0;
  for (std::size_t k = 0; k < forms.size(); ++k) {
    Scatter& scatter = s.scatters[k];
    if (forms[k] == kTriangleForm) {
      scatter.square = zeros(d, d);
      for (Index i = 0; i < d; ++i)
        scatter.square.row(i).head(i + 1) = triangles.segment(next_value + triangle_size(i), i + 1);
      next_value += triangle_size(d);
    } else if (forms[k] > 0) {
      auto root = std::make_shared<RootRows>(OwnedRows{roots.middleRows(next_row, forms[k])});
      root->is_canonical = roots_are_canonical;
      add_root(std::move(root), scatter);
      next_row += forms[k];
    }
  }
  read_sparse_roots(in, !roots_are_canonical, s);  // Statistics travel as they are.
}

void write_recording(const Statistics& s, bool with_scatter, ArrayWriter& out) {
  const Precision precision = s.recording.precision(s.features());
  out.integers("column_bits", {precision.bits.begin(), precision.bits.end()});
  out.integers("column_decimals", {precision.decimals.begin(), precision.decimals.end()});
  if (!with_scatter) return;
  const Vector spreads = outlier_free_spreads(s);
  if ((spreads > 0).any()) out.vector("outlier_free_spreads", spreads);
}

Vector read_whole_numbers(ArrayReader& in, const char* name, Index size, Index most) {
  const Indices values = in.integers(name, size, 0, most);
  return to_vector(std::vector<double>(values.begin(), values.end()));
}

Recording read_recording(ArrayReader& in, const Statistics& s) {
  const Index d = s.features();
  Precision precision{
      read_whole_numbers(in, "column_bits", d, 53),
      read_whole_numbers(in, "column_decimals", d, Index(ColumnPrecision::kNoDecimals))};
  const Vector spreads =
      in.has("outlier_free_spreads") ? in.vector("outlier_free_spreads", d) : Vector::Zero(d);
  return loaded_recording(s, std::move(precision), spreads);
}

}  // namespace

void write_sparse_root(const OwnedRows& rows, const Vector& centre, const Vector& weights,
                       Index scatter, Index number, ArrayWriter& out) {
  const std::string name = message("sparse_root_", number);
  out.integer(name + "_scatter", scatter);
  out.sparse_rows(name, rows);
  out.vector(name + "_centre", centre);
  out.vector(name + "_weights", weights);
}

void write_dense_scatters(std::vector<std::int64_t> forms, std::vector<double> triangles,
                          std::vector<double> roots, Index features, ArrayWriter& out) {
  const Index triangle_values = triangles.size();
  const Index root_rows = features > 0 ? roots.size() / features : 0;
  out.integers("scatter_forms", std::move(forms));
  out.arrays["scatter_triangles"] = {{triangle_values}, std::move(triangles)};
  out.arrays["scatter_roots"] = {{root_rows, features}, std::move(roots)};
}

void write_statistics(const Statistics& s, bool with_scatter, ArrayWriter& out) {
  out.vector("counts", s.counts);
  out.vector("squared_weights", s.squared_weights);
  out.vector("row_counts", s.rows);
  out.vector("units", s.units);
  out.matrix("class_means", view(s.means));
  out.matrix("class_mean_corrections", view(s.corrections));
  out.integer("per_class", s.per_class);
  out.integer("scatter_by_class", s.by_class);
  out.integer("any_float32", s.type_epsilon > kEpsilon);
  out.integer("only_float32", s.only_float32);
  out.integer("float32_products", s.float32_products);
  write_recording(s, with_scatter, out);
  if (with_scatter) write_scatters(s, out);
}

std::shared_ptr<Statistics> read_statistics(ArrayReader& in, bool roots_are_canonical) {
  constexpr double kLargestCount = 1e300;  // Leaves room to add statistics without overflow.
  auto s = std::make_shared<Statistics>();
  s->counts = in.vector("counts", kAny);
  s->units = in.vector("units", kAny);
  const Index classes = s->classes(), d = s->features();
  s->squared_weights = in.vector("squared_weights", classes);
  s->rows = in.vector("row_counts", classes);
  s->means = in.matrix("class_means", classes, d);
  s->corrections = in.matrix("class_mean_corrections", classes, d);
  const Mask is_seen = s->counts > 0;
  for (const Vector* sums : {&s->counts, &s->squared_weights, &s->rows})
    require((*sums >= 0 && (*sums > 0) == is_seen).all() && sums->sum() < kLargestCount,
            "the counts are invalid");
  require((s->units > 0).all() && (d > 0 || !is_seen.any()), "the units are invalid");

  s->per_class = in.flag("per_class");
  s->by_class = in.flag("scatter_by_class");
  require(s->by_class || !s->per_class, "the scatter of each class is missing");
  s->type_epsilon = in.flag("any_float32") ? kSingleEpsilon : kEpsilon;
  s->only_float32 = in.flag("only_float32");
  s->float32_products = in.flag("float32_products");
  s->scatters.resize(s->by_class ? classes : 1);
  s->has_scatter = in.has("scatter_forms");
  if (s->has_scatter) read_scatters(in, roots_are_canonical, *s);
  s->recording = read_recording(in, *s);
  return s;
}

}  // namespace dafast::detail

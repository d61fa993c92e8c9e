// Turns the fixed sequence of fields of version 1 into today's named arrays, which are then checked
// as any others are. Only what this file computes with is checked here.

#include "file/format.hpp"
#include "model/model_arrays.hpp"
#include "rows/precision.hpp"

namespace dafast::detail {
namespace {

class Migration {
 public:
  explicit Migration(Reader& in) : in_(in) {}

  void statistics() {
    const bool per_class = flag();
    const Vector counts = vector(), units = vector();
    out.integer("per_class", per_class);
    out.integer("scatter_by_class", per_class);
    out.vector("counts", counts);
    out.vector("units", units);
    out.matrix("class_means", view(matrix()));
    out.matrix("class_mean_corrections", view(matrix()));
    // Version 1 took every weight for a number of rows, and knew only the total of the rows.
    const double observations = in_.number<double>();
    const double rows_per_weight =
        counts.sum() > 0 ? std::max(observations / counts.sum(), 1.0) : 1;
    out.vector("squared_weights", counts);
    out.vector("row_counts",
               Vector((counts > 0).select((counts * rows_per_weight).round().max(1), 0.0)));
    const bool is_float32 = in_.number<double>() > kEpsilon;
    out.integer("any_float32", is_float32);
    out.integer("only_float32", 0);
    out.integer("float32_products", flag());
    out.integers("column_bits", std::vector<std::int64_t>(units.size(), is_float32 ? 24 : 53));
    out.integers("column_decimals", std::vector<std::int64_t>(
                                        units.size(), std::int64_t(ColumnPrecision::kNoDecimals)));
    in_.numbers<std::uint64_t>();  // The hashes of rows, which are dropped.
    scatters(per_class ? counts.size() : 1, units.size());
  }

  void linear() {
    shrinkage();
    out.vector("option_priors", vector());
    const Index n_components = integer();
    out.integer("option_n_components", n_components);
    out.integer("option_n_predict_components", integer());
    out.number("option_tol", std::min(in_.number<double>(), std::numeric_limits<double>::max()));
    out.integer("option_unbiased", flag());
    out.integer("option_pool_by_priors", flag());
    statistics();
    discriminants();
    out.integer("rank", integer());
    out.vector("shrinkage", vector());
    const Vector origin = vector(), spreads = vector();
    out.vector("centre", origin);
    out.vector("spreads", spreads);
    out.integers("collinear_columns", in_.numbers<std::int64_t>());
    AffineMap axes = affine_map(), class_scores = affine_map();
    for (AffineMap* map : {&axes, &class_scores}) {
      require(map->weights.cols() == spreads.size(), "the linear model has the wrong shape");
      map->float32_suffices = float32::suits_sums(map->weights, map->bias, spreads);
    }
    const Index kept = kept_axes(n_components, axes.bias.size());
    write_model(
        {LinearForm{origin, std::move(axes), std::move(class_scores)}, origin.size(), {}, kept},
        Axes::all, out);
  }

  void quadratic() {
    shrinkage();
    out.number("option_pooling", in_.number<double>());
    out.number("option_reg_param", in_.number<double>());
    out.vector("option_priors", vector());
    out.integer("option_unbiased", flag());
    statistics();
    const Vector priors = vector();
    out.vector("priors", priors);
    out.vector("shrinkage", vector());
    const Vector log_determinants = vector();
    out.vector("log_determinants", log_determinants);
    QuadraticForm form;
    form.float32_suffices = flag();
    const Index classes = in_.count(8);
    require(classes > 0 && priors.size() == classes && log_determinants.size() == classes,
            "the quadratic model has the wrong shape");
    form.class_bias = log_of(priors) - log_determinants / 2;
    for (Index k = 0; k < classes; ++k) {
      form.gaussians.push_back(gaussian());
      require(form.gaussians[k].mean.size() == form.gaussians[0].mean.size(),
              "a class has the wrong shape");
    }
    const Index d = form.gaussians[0].mean.size();
    write_model({std::move(form), d}, Axes::all, out);
  }

  void kernel() {
    KernelForm form;
    form.kernel.kind =
        static_cast<Kernel::Kind>(in_.code(static_cast<Index>(Kernel::Kind::precomputed)));
    require(flag(), "the kernel has no gamma");
    form.kernel.gamma = in_.number<double>();
    form.kernel.degree = in_.number<double>();
    form.kernel.coef0 = in_.number<double>();
    out.number("option_alpha", in_.number<double>());
    out.vector("option_priors", vector());
    const Index n_components = integer();
    out.integer("option_n_components", n_components);
    out.integer("option_n_landmarks", integer());
    out.integer("option_seed", integer());
    const auto [priors, centroids] = discriminants();
    const OwnedRows centred = rows();
    form.origin = vector();
    const std::vector<std::int64_t> columns = in_.numbers<std::int64_t>();
    form.axes = affine_map();
    const double temperature = in_.number<double>();
    out.number("temperature", temperature);
    require(centred.cols() > 0 && form.origin.size() == centred.cols() &&
                centroids.rows() == priors.size(),
            "the kernel model has the wrong shape");
    form.class_scores = nearest_centroid(centroids, priors, temperature);
    if (form.kernel.kind == Kernel::Kind::precomputed) {
      form.support_columns.assign(columns.begin(), columns.end());
    } else {
      form.support = std::make_shared<OwnedRows>(
          OwnedRows::gather(centred.input(), all_rows(centred.rows()), -form.origin));
    }
    const Index d = form.origin.size(), kept = kept_axes(n_components, form.axes.bias.size());
    write_model({std::move(form), d, {}, kept}, Axes::all, out);
  }

  ArrayWriter out;

 private:
  bool flag() { return in_.number<std::uint8_t>() != 0; }
  Index integer() { return in_.number<std::int64_t>(); }
  Vector vector() { return to_vector(in_.numbers<double>()); }

  Matrix matrix() {
    const Index rows = in_.count(0);
    const Index cols = in_.count(8 * rows);
    const std::vector<double> values = in_.numbers<double>(rows * cols);
    return Eigen::Map<const Matrix>(values.data(), rows, cols);
  }

  AffineMap affine_map() {
    AffineMap map;
    map.weights = matrix();
    map.bias = vector();
    require(map.weights.rows() == map.bias.size(), "a map has the wrong shape");
    return map;
  }

  OwnedRows rows() {
    OwnedRows rows;
    rows.dense = matrix();
    rows.offsets = in_.numbers<std::int64_t>();
    rows.indices = in_.numbers<std::int32_t>();
    rows.values = in_.numbers<double>();
    if (!rows.is_sparse()) return rows;
    require(rows.dense.rows() == 0 && rows.offsets[0] == 0 &&
                rows.indices.size() == rows.values.size() &&
                rows.offsets.back() == Index(rows.values.size()),
            "sparse rows do not add up");
    check_structure(rows.input(), "data");
    return rows;
  }

  Gaussian<double> gaussian() {
    Gaussian<double> g;
    g.metric = static_cast<Metric>(in_.code(static_cast<Index>(Metric::low_rank)));
    g.mean = vector();
    g.correction = vector();
    g.scale = vector();
    g.weights = matrix();
    const Index d = g.mean.size();
    require(d > 0 && g.correction.size() == d && g.scale.size() == d && g.weights.cols() == d,
            "a class has the wrong shape");
    return g;
  }

  void shrinkage() {
    out.number("option_shrinkage", in_.number<double>());
    out.integer("option_shrinkage_target", integer());
    out.integer("option_shrinkage_rule", integer());
  }

  /// Returns the priors and the centroids.
  std::pair<Vector, Matrix> discriminants() {
    const Vector priors = vector();
    out.vector("priors", priors);
    out.vector("eigenvalues", vector());
    const Matrix centroids = matrix();
    out.matrix("centroids", view(centroids));
    return {priors, centroids};
  }

  void scatters(Index expected, Index d) {
    std::vector<std::int64_t> forms(in_.count(16));
    std::vector<double> triangles, roots;
    Index sparse_roots = 0;
    for (std::size_t k = 0; k < forms.size(); ++k) {
      const std::vector<double> triangle = in_.numbers<double>();
      triangles.insert(triangles.end(), triangle.begin(), triangle.end());
      for (Index left = in_.count(8); left > 0; --left) {
        const OwnedRows root = rows();
        const Vector centre = vector(), weights = vector();
        vector();  // The diagonal, which is computed again.
        require(d > 0 && root.cols() == d && triangle.empty(),
                "residual rows have the wrong shape");
        forms[k] += root.dense.rows();
        roots.insert(roots.end(), root.dense.data(), root.dense.data() + root.dense.size());
        if (root.is_sparse()) write_sparse_root(root, centre, weights, k, sparse_roots++, out);
      }
      if (!triangle.empty()) forms[k] = kTriangleForm;
    }
    if (forms.empty()) forms.resize(expected);  // Statistics without rows had none.
    write_dense_scatters(std::move(forms), std::move(triangles), std::move(roots), d, out);
  }

  Reader& in_;
};

}  // namespace

Arrays migrate_version_1(Content kind, Reader& in) {
  Migration migration(in);
  switch (kind) {
    case Content::statistics: migration.statistics(); break;
    case Content::linear: migration.linear(); break;
    case Content::quadratic: migration.quadratic(); break;
    default: migration.kernel();
  }
  return std::move(migration.out.arrays);
}

}  // namespace dafast::detail

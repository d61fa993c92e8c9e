// Version 1, field by field. A released version never changes: a new field needs a new version,
// and a branch here that reads the old one.
//
// Each `fields` serves both directions, and checks what it has read before anything relies on it.

#include "file/format.hpp"

#include "gda/model.hpp"
#include "linalg/product.hpp"
#include "models/linear.hpp"
#include "models/quadratic.hpp"

namespace dafast::detail {
namespace {

bool has_shape(const Matrix& matrix, Index rows, Index cols) {
  return matrix.rows() == rows && matrix.cols() == cols;
}

bool all_below(const Indices& positions, Index limit) {
  return std::all_of(positions.begin(), positions.end(),
                     [&](Index j) { return j >= 0 && j < limit; });
}

bool is_share(double value) { return value >= 0 && value <= 1; }

void check_priors(const Vector& priors) {
  require_intact((priors >= 0).all() && std::abs(priors.sum() - 1) < 1e-6,
                 "the priors are not shares that sum to 1");
}

/// The object that a reader fills in, or that a writer only looks at.
template <class Archive, class T>
T& target(std::shared_ptr<const T>& slot) {
  if constexpr (Archive::kReads) slot = std::make_shared<T>();
  return const_cast<T&>(*slot);
}

template <class Archive>
void fields(Archive& archive, OwnedRows& table) {
  archive(table.dense, table.offsets, table.indices, table.values);
  if (!Archive::kReads || !table.is_sparse()) return;
  require_intact(table.dense.rows() == 0 && table.offsets[0] == 0 &&
                     table.indices.size() == table.values.size() &&
                     table.offsets.back() == Index(table.values.size()),
                 "sparse rows do not add up");
  check_structure(table.input(), "data in the model file");
}

template <class Archive>
void fields(Archive& archive, Scatter& scatter, Index features) {
  // Packed: row i holds its first i + 1 entries.
  Vector lower(scatter.is_square() ? features * (features + 1) / 2 : 0);
  for (Index i = 0; i < scatter.square.rows(); ++i)
    lower.segment(i * (i + 1) / 2, i + 1) = scatter.square.row(i).head(i + 1);
  archive(lower);
  if (Archive::kReads && lower.size() > 0) {
    require_intact(lower.size() == features * (features + 1) / 2,
                   "a scatter matrix has the wrong size");
    scatter.square = zeros(features, features);
    for (Index i = 0; i < features; ++i)
      scatter.square.row(i).head(i + 1) = lower.segment(i * (i + 1) / 2, i + 1);
  }
  archive.count(scatter.roots);
  for (auto& slot : scatter.roots) {
    RootRows& root = target<Archive>(slot);
    fields(archive, root.table);
    archive(root.centre, root.weights, root.squares);
    if constexpr (Archive::kReads) {
      const bool sparse = root.table.is_sparse();
      scatter.root_rows += root.table.rows();
      require_intact(root.table.cols() == features && root.squares.size() == features &&
                         root.centre.size() == (sparse ? features : 0) &&
                         root.weights.size() == (sparse ? root.table.rows() : 0) &&
                         root.table.rows() > 0 && scatter.root_rows < features &&
                         !scatter.is_square(),
                     "residual rows have the wrong shape");
    }
  }
}

template <class Archive>
void fields(Archive& archive, Statistics& s) {
  constexpr double kLargestCount = 1e300;  // Leaves room to add statistics without overflow.
  archive(s.per_class, s.counts, s.units, s.means, s.corrections, s.observations, s.precision,
          s.single_products, s.fingerprints);
  require_intact(has_shape(s.means, s.classes(), s.features()) &&
                     has_shape(s.corrections, s.classes(), s.features()) &&
                     s.counts.sum() < kLargestCount && (s.counts >= 0).all() &&
                     (s.units > 0).all() && s.units.allFinite() && s.means.allFinite() &&
                     s.corrections.allFinite() && s.observations >= 0 && s.precision > 0 &&
                     s.precision < 1 && (s.features() > 0 || (s.counts == 0).all()) &&
                     (s.observations == 0 || s.classes_seen() > 0),
                 "the class means or counts are invalid");
  const Index groups = archive.count(s.scatters);
  require_intact(groups == (s.per_class ? s.classes() : 1) || (groups == 0 && s.classes() == 0),
                 "there are ", groups, " scatter matrices");
  for (Scatter& scatter : s.scatters) fields(archive, scatter, s.features());
}

template <class Archive>
void fields(Archive& archive, Shrinkage& shrinkage) {
  archive(shrinkage.amount);
  archive.choice(shrinkage.target, Shrinkage::Target::diagonal);
  archive.choice(shrinkage.rule, Shrinkage::Rule::oas);
}

template <class Archive>
void axis_fields(Archive& archive, ProjectingModel& model, Index n_components) {
  archive(model.priors, model.eigenvalues, model.centroids);
  require_intact(model.priors.size() >= 2 && n_components >= 0 &&
                     has_shape(model.centroids, model.priors.size(), model.eigenvalues.size()),
                 "the centroids have the wrong shape");
  check_priors(model.priors);
}

template <class Archive>
void fields(Archive& archive, LinearState& model) {
  LinearOptions& o = model.options;
  fields(archive, o.shrinkage);
  archive(o.priors, o.n_components, o.n_predict_components, o.tol, o.unbiased, o.pool_by_priors);
  fields(archive, target<Archive>(model.statistics));
  axis_fields(archive, model, o.n_components);
  Matrix axes, scores;
  Vector axis_bias, score_bias;
  if constexpr (!Archive::kReads) {
    axes = read_matrix(model.axes->weights()), axis_bias = model.axes->bias();
    scores = read_matrix(model.scores->weights()), score_bias = model.scores->bias();
  }
  archive(model.rank, model.shrinkage, model.origin, model.spreads, model.collinear_columns, axes,
          axis_bias, scores, score_bias);
  if constexpr (Archive::kReads) {
    const Index classes = model.statistics->classes(), d = model.statistics->features(),
                count = model.eigenvalues.size();
    const bool by_class = o.shrinkage.rule == Shrinkage::Rule::ledoit_wolf_per_class;
    require_intact(d > 0 && model.priors.size() == classes && model.origin.size() == d &&
                       model.spreads.size() == d && has_shape(axes, count, d) &&
                       axis_bias.size() == count && has_shape(scores, classes, d) &&
                       score_bias.size() == classes &&
                       model.shrinkage.size() == (by_class ? classes : 1) &&
                       all_below(model.collinear_columns, d) &&
                       (model.statistics->per_class || !o.needs_class_scatter()),
                   "the linear model has the wrong shape");
    // The one-row path tests its sums before it adds these, so they must be far from overflow.
    require_intact(axis_bias.square().allFinite() && (score_bias < kInfinity).all(),
                   "a bias is not finite");
    model.set_maps(view(axes), std::move(axis_bias), view(scores), std::move(score_bias));
  }
}

template <class Archive>
void fields(Archive& archive, QuadraticState& model) {
  QuadraticOptions& o = model.options;
  fields(archive, o.shrinkage);
  archive(o.pooling, o.reg_param, o.priors, o.unbiased);
  fields(archive, target<Archive>(model.statistics));
  archive(model.priors, model.shrinkage, model.log_determinants, model.well_conditioned);
  const Index classes = archive.count(model.gaussians), d = model.features();
  require_intact(classes >= 2 && d > 0 && model.statistics->per_class &&
                     model.statistics->classes() == classes && model.priors.size() == classes &&
                     model.shrinkage.size() == classes &&
                     model.log_determinants.size() == classes && is_share(o.pooling) &&
                     is_share(o.reg_param),
                 "the quadratic model has the wrong shape");
  check_priors(model.priors);
  for (Gaussian<double>& g : model.gaussians) {
    archive.choice(g.metric, Metric::low_rank);
    archive(g.mean, g.correction, g.scale, g.weights);
    require_intact(g.mean.size() == d && g.correction.size() == d && g.scale.size() == d &&
                       g.weights.cols() == d &&
                       (g.metric != Metric::triangular || g.weights.rows() <= d),
                   "a class has the wrong shape");
  }
  if constexpr (Archive::kReads) model.prepare();
}

template <class Archive>
void fields(Archive& archive, KernelState& model) {
  KernelOptions& o = model.options;
  archive.choice(o.kernel.kind, Kernel::Kind::precomputed);
  archive(o.kernel.gamma, o.kernel.degree, o.kernel.coef0, o.alpha, o.priors, o.n_components,
          o.n_landmarks, o.seed);
  axis_fields(archive, model, o.n_components);
  SupportRows& basis = target<Archive>(model.basis);
  fields(archive, basis.support);
  archive(basis.origin, basis.columns, model.coefficients, model.intercepts, model.temperature);
  if constexpr (Archive::kReads) {
    basis.kernel = o.kernel;
    const Index axes = model.eigenvalues.size(), d = basis.features();
    require_intact(o.kernel.gamma && d > 0 && basis.size() > 0 && basis.origin.size() == d &&
                       all_below(basis.columns, d) &&
                       has_shape(model.coefficients, axes, basis.size()) &&
                       model.intercepts.size() == axes,
                   "the kernel model has the wrong shape");
    check_kernel(o.kernel);
    basis.prepare();
    model.prepare();
  }
}

template <class Archive>
void fields(Archive& archive, Metadata& metadata) {
  Index type = metadata.labels.index();
  archive.choice(type, Index{2});
  if (Archive::kReads && type == 1) metadata.labels.emplace<1>();
  if (Archive::kReads && type == 2) metadata.labels.emplace<2>();
  std::visit([&](auto& labels) { archive(labels); }, metadata.labels);
  archive(metadata.feature_names, metadata.attributes);
}

void check_metadata(const ModelFile& file) {
  const auto [classes, features] = std::visit(
      [](const auto& content) { return std::pair{content.n_classes(), content.n_features()}; },
      file.content);
  const Index labels =
      std::visit([](const auto& values) { return Index(values.size()); }, file.metadata.labels);
  const Index names = file.metadata.feature_names.size();
  require(labels == 0 || labels == classes, "the model file has ", labels, " labels for ", classes,
          " classes");
  require(names == 0 || names == features, "the model file has ", names, " feature names for ",
          features, " features");
}

template <class State, class Content>
Content read_content(Reader& reader) {
  const auto state = std::make_shared<State>();
  fields(reader, *state);
  return Content(state);
}

template <class State, class Content>
void write_content(Writer& writer, const Content& content) {
  fields(writer, const_cast<State&>(static_cast<const State&>(*content.state())));
}

}  // namespace

void write_payload(Writer& writer, const ModelFile& file) {
  check_metadata(file);
  writer(Index(file.content.index()));
  fields(writer, const_cast<Metadata&>(file.metadata));
  switch (file.content.index()) {
    case 0: return write_content<Statistics>(writer, std::get<0>(file.content));
    case 1: return write_content<LinearState>(writer, std::get<1>(file.content));
    case 2: return write_content<QuadraticState>(writer, std::get<2>(file.content));
    default: return write_content<KernelState>(writer, std::get<3>(file.content));
  }
}

ModelFile read_payload(Reader& reader) {
  ModelFile file{ClassStatistics()};
  Index kind;
  reader.choice(kind, Index{3});
  fields(reader, file.metadata);
  switch (kind) {
    case 0: file.content = read_content<Statistics, ClassStatistics>(reader); break;
    case 1: file.content = read_content<LinearState, LinearModel>(reader); break;
    case 2: file.content = read_content<QuadraticState, QuadraticModel>(reader); break;
    default: file.content = read_content<KernelState, KernelModel>(reader);
  }
  require_intact(reader.at_end(), "bytes are left over");
  check_metadata(file);
  return file;
}

}  // namespace dafast::detail

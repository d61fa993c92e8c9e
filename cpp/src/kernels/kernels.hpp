// The hot loops, as tables of function pointers: one table per instruction set.
//
// Only pointers and sizes cross this boundary. An inline function or a standard container used on
// both sides would be merged by the linker, which may keep the copy that an old CPU cannot run.
//
// A "panel" is a matrix whose rows are padded to whole vectors, so that a kernel may read and
// write every vector that one of the first `lanes` columns lies in. A "ribbon" is some columns of a
// matrix, as wide as one vector, with no gap from one row to the next.
#pragma once

#include <cstddef>
#include <cstdint>

namespace dafast::kernels {

using Index = std::ptrdiff_t;

/// Lanes of a standard panel: three cache lines, the width of the widest register tile.
template <class T>
constexpr Index kPanel = 192 / sizeof(T);

/// In the order of `dafast::Scalar`.
enum class Element : int { float64, float32, uint8, int64, float16, bfloat16, int8 };

/// A strided matrix in the caller's memory. Strides count elements.
struct Source {
  const void* data;
  Element element;
  Index rows, cols, row_stride, col_stride;
};

/// Memory that the next step will read, fetched a little at a time while a product runs.
struct Prefetch {
  const char* next;
  const char* end;
};

enum class Update { assign, add, subtract };
enum class Shape { full, lower_a, lower_c };
enum class Distance { manhattan, squared_euclidean };

/// C (rows x lanes) from A (rows x depth, any strides) and the panel B (depth x lanes).
/// With `lower_a`, A is zero above its diagonal; with `lower_c`, C is unspecified there.
template <class T, class Out = T>
struct Product {
  const T* a;
  Index a_row, a_depth;
  const T* b;
  Index b_row;
  Out* c;
  Index c_row;
  Index rows, lanes, depth;
  Update update;
  Shape shape;
  Prefetch* prefetch;
};

/// A deeper product has to copy B, unless that is one register tile wide.
constexpr Index kDeepestUncopied = 180;

template <class T>
struct Panel {
  T* data;
  Index stride, rows, lanes;
};

/// Y += A X, for some square tiles in a standard panel of a symmetric A and for their mirror
/// images. The first tile starts at (`row`, `column`). X and Y are panels with the same stride.
template <class T>
struct MirroredProduct {
  const T* a;
  const T* next;  ///< The tile to fetch during the last.
  Index tiles, row, column;
  const T* x;
  double* y;
  Index stride, lanes;
};

/// C = A B for the compressed rows A. The rows of B and C are `lanes` long, without padding.
struct SparseProduct {
  const std::int64_t* offsets;
  const std::int32_t* indices;
  const double* values;
  const double* b;
  double* c;
  Index rows, lanes;
};

/// The most rows that `project_few` takes at a time, and the fewest that it can be given.
constexpr Index kMostGroupRows = 8;
/// It keeps rows up to this long in scratch. Longer ones would leave the first-level cache.
constexpr Index kMostKeptFeatures = 1024;

/// bias[k] + weights[k] (rows[i] - origin), for each output k and row i. The rows are contiguous,
/// and of a type that embeddings come in if T is float.
template <class T>
struct Projection {
  Source rows;
  const T *origin, *weights;  ///< Panels, padded with zeros.
  Index weight_stride;
  const T* bias;
  Panel<T> out;
  T* scratch;
  Prefetch* prefetch;
};

/// out(i, k) = |row i|^2 - 2 (row i . point k) + |point k|^2, or 0 where rounding makes that less.
template <class T>
struct PointDistances {
  Panel<T> rows;  ///< A lane for each.
  const T* row_squares;
  const T* strips;         ///< Minus twice the points, from `pack_strips`.
  const T* point_squares;  ///< A panel.
  Panel<T> out;            ///< Its rows need no padding.
};

/// The highest of some scores, a place where it stands, and the next highest.
template <class T>
struct Leader {
  Index position;
  T score, second;
};

/// Rows to centre on their class's shift, add to its sum, and pack into ribbons.
template <class T>
struct RowBlock {
  const T* data;
  Index row_stride;
  const std::int32_t* order;  ///< Rows of one class to take, or null for the first `count`.
  Index count, cols;
  const std::int32_t* labels;
  const double* weights;  ///< Null for unit weights.
  const T* shifts;
  double* sums;
  Index class_stride;     ///< Of `shifts` and `sums`, which are panels.
  bool prefetch_classes;  ///< Whether those are too large to stay in cache. Only without `order`.
  T* ribbons;
  Index ribbon_stride;
};

enum class Function {
  identity,
  rbf_of_products,
  decay,
  polynomial,
  polynomial_rest,
  sigmoid,
  squared_distance  ///< From minus half of it, which rounding may have made positive.
};

/// Turns inner products or distances into kernel values.
template <class T>
struct Activation {
  Function function;
  T gamma, coef0, degree;
  /// For `rbf_of_products`, squared norms. For `polynomial_rest`, the bases and the ratios of
  /// score/expansion.hpp, whose middle is `coef0`.
  const T *of_rows, *of_lanes;
};

/// The sums over some poles of weight / (pole - x), and of its derivative in x.
struct PoleSums {
  double value, slope;
};

/// Functions that return bool say whether what they saw was finite.
template <class T>
struct Loops {
  Index vector_lanes, tile_lanes;  ///< The widths of a vector and of the register tile.
  /// out(i, j) = source(i, j) - shift[i]; `shift` may be null.
  bool (*convert)(const Source& source, const T* shift, T* out, Index out_stride);
  void (*pack_residuals)(const RowBlock<T>& block);
  void (*multiply)(const Product<T>& product);
  /// A' and B are runs of ribbons, which start `b_row` apart. The strides of A are not used.
  void (*multiply_ribbons)(const Product<T, double>& product);
  void (*distances)(const Product<T>& product, Distance distance);
  bool (*activate)(const Panel<T>& values, const Activation<T>& activation);
  /// out(i, j) = (in(i, j) - high[i] - low[i]) * scale[i]
  void (*standardize)(const Panel<T>& in, const T* high, const T* low, const T* scale, T* out);
  /// out[j] += factor * sum over i of in(i, j)^2
  void (*add_squares)(const Panel<T>& in, T factor, T* out);
  /// Sets row i to values[i].
  void (*fill)(const Panel<T>& out, const T* values);
  bool (*argmax)(const Panel<T>& scores, std::int64_t* out);
  bool (*softmax)(const Panel<T>& scores, bool logarithm);
  /// Sets out[j] to -1 where another score of lane j is within margin + share |best| of its best.
  /// Returns whether there was no such lane.
  bool (*mark_close_calls)(const Panel<T>& scores, T margin, T share, std::int64_t* out);
  /// One row, to out(k, 0).
  bool (*project_row)(const Projection<T>& projection);
  /// To out(k, i). A row has a cache line of T at least; scratch holds kMostGroupRows of them.
  bool (*project_few)(const Projection<T>& projection);
  /// To out(i, k), with weights from `pack_strips`. A row has a cache line of T at least. Scratch
  /// is left with the centred rows, `weight_stride` apart.
  bool (*project_many)(const Projection<T>& projection);
  /// From contiguous rows of float64, into zeros: as many as with the rows padded to a cache line.
  void (*pack_strips)(const Source& weights, T* strips);
  /// The length of the elementwise product. `weights` is a panel.
  T (*weighted_norm)(const T* values, const T* weights, Index count);
  Leader<T> (*find_leader)(const T* scores, Index count);
  void (*add_mirrored)(const MirroredProduct<T>& product);
  /// Solves L X = B in place, where L(i, k) = triangle[i * row + k * col]. Negative strides
  /// turn this into back substitution.
  void (*substitute)(const T* triangle, Index row, Index col, const Panel<T>& b);
  /// C -= A'B, where A and B are standard panels of `tiles` square tiles, and C is one tile. B and
  /// C have `lanes` lanes, and A has all.
  void (*subtract_inner)(const T* a, const T* b, T* c, Index tiles, Index lanes);
  /// C -= A B, where A and C are such panels, and B is one tile.
  void (*subtract_outer)(const T* a, const T* b, T* c, Index tiles, Index lanes);
  void (*write_distances)(const PointDistances<T>& distances);
};

struct BatchLoops;  // In batches.hpp.

struct InstructionSet {
  const char* name;
  Loops<double> f64;
  Loops<float> f32;
  const BatchLoops* batches;
  /// y += A x, for the entries of a symmetric A in one standard panel and for their mirror images.
  /// The panel has a lane for each row from `first` on, and ends in `count` whole columns of its
  /// tile on the diagonal. `x` and `y` reach to the end of that tile.
  void (*add_symmetric_product)(const double* panel, Index first, Index count, const double* x,
                                double* y);
  /// out[i] = row i . x. The rows need no padding.
  void (*dot_rows)(const Panel<const double>& rows, const double* x, double* out);
  /// y -= the sum of amounts[i] * row i. The rows need no padding.
  void (*subtract_rows)(const Panel<const double>& rows, const double* amounts, double* y);
  /// The sums at x = origin + offset, which is never rounded to one number.
  PoleSums (*sum_poles)(const double* poles, const double* weights, Index count, double origin,
                        double offset);
  void (*multiply_sparse)(const SparseProduct& product);
};

/// The best table that this CPU runs and `DAFAST_ISA` allows.
const InstructionSet& active();

}  // namespace dafast::kernels

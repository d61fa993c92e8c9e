// Compiled once per instruction set, with DAFAST_INSTRUCTION_SET naming the one symbol that it
// exports.

#include "kernels/batch_areas.hpp"
#include "kernels/batch_iterated.hpp"
#include "kernels/batch_linear.hpp"
#include "kernels/batch_quadratic.hpp"
#include "kernels/batch_relations.hpp"
#include "kernels/batch_rotated.hpp"
#include "kernels/batch_sums.hpp"
#include "kernels/factor.hpp"
#include "kernels/lanes.hpp"
#include "kernels/multiply.hpp"
#include "kernels/pack.hpp"
#include "kernels/point_distances.hpp"
#include "kernels/project.hpp"
#include "kernels/sparse.hpp"
#include "kernels/spectral.hpp"
#include "kernels/symmetric.hpp"

#define DAFAST_QUOTE(name) #name
#define DAFAST_NAME(name) DAFAST_QUOTE(name)

namespace dafast::kernels {
namespace {

template <class T>
constexpr Loops<T> kLoops = {
    kWidth<T>,          kTileLanes<T>,       convert<T>,        pack_residuals<T>,
    tiles<Multiply, T>, multiply_ribbons<T>, distances<T>,      activate<T>,
    standardize<T>,     add_squares<T>,      fill<T>,           argmax<T>,
    softmax<T>,         mark_close_calls<T>, project_row<T>,    project_few<T>,
    project_many<T>,    pack_strips<T>,      weighted_norm<T>,  find_leader<T>,
    add_mirrored<T>,    substitute<T>,       subtract_inner<T>, subtract_outer<T>,
    write_distances<T>,
};

constexpr BatchLoops kBatchLoops = {
    batch::kLanes,
    batch::add_moments,
    batch::find_relations,
    {batch::fit_linear, batch::score_linear},
    {batch::fit_quadratic, batch::score_quadratic},
    batch::sum_chosen,
    batch::sum_left_over,
    batch::fit_rotated,
    batch::fit_iterated,
    batch::add_areas,
};

}  // namespace

extern const InstructionSet DAFAST_INSTRUCTION_SET;
const InstructionSet DAFAST_INSTRUCTION_SET = {
    DAFAST_NAME(DAFAST_INSTRUCTION_SET),
    kLoops<double>,
    kLoops<float>,
    &kBatchLoops,
    add_symmetric_product,
    dot_rows,
    subtract_rows,
    sum_poles,
    multiply_sparse,
};

}  // namespace dafast::kernels

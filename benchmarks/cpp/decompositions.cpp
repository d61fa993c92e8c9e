// Times Eigen's decompositions beside the core's own, on one thread. The core uses Eigen's wherever
// it is within about 20%. This file is compiled as the core is, for the baseline instruction set.
//
// Where the core calls Eigen already, the ratio shows only the cost of the call. To time our own
// eigen-solve and reduction there, set the limits in linalg/small_orders.hpp to 2.

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <chrono>
#include <cstdio>

#include "linalg/cholesky.hpp"
#include "linalg/householder.hpp"
#include "linalg/product.hpp"

namespace {

using namespace dafast;
using namespace dafast::detail;

constexpr Index kOrders[] = {2, 3, 4, 5, 6, 8, 12, 16, 24, 32, 64, 128, 256, 701};
constexpr double kSecondsEach = 0.02;
/// Calls take turns among several matrices, or the processor would learn their branches by heart.
constexpr Index kMatrices = 32;
constexpr Index kLargestRepeatedOrder = 64;

/// The best, over rounds, of the mean microseconds of call(0) ... call(count - 1).
template <class Call>
double microseconds(Index count, const Call& call) {
  using Clock = std::chrono::steady_clock;
  [[maybe_unused]] volatile double result = 0;  // Keeps the calls from being optimized away.
  double best = kInfinity;
  double spent = 0;
  for (int round = 0; round < 2 || spent < kSecondsEach; ++round) {
    const auto start = Clock::now();
    for (Index i = 0; i < count; ++i) result = call(i);
    const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
    best = std::min(best, seconds);
    spent += seconds;
  }
  return 1e6 * best / count;
}

template <class Ours, class Theirs>
void compare(Index count, const Ours& ours, const Theirs& theirs) {
  const double our_time = microseconds(count, ours);
  const double their_time = microseconds(count, theirs);
  std::printf(" %.2f | %.2f |", our_time, their_time / our_time);
}

void time_order(Index order) {
  const Index count = order <= kLargestRepeatedOrder ? kMatrices : 1;
  std::vector<Matrix> matrices;
  std::vector<Tridiagonal> reduced;
  for (Index i = 0; i < count; ++i) {
    const Matrix rows = Matrix::Random(2 * order, order);
    matrices.push_back(gram(view(rows)) / order);
    reduced.push_back(reduce_to_tridiagonal(PackedTriangle(matrices[i])).tridiagonal);
  }
  using Dense = Eigen::MatrixXd;
  using Solver = Eigen::SelfAdjointEigenSolver<Dense>;

  std::printf("| %td |", order);
  compare(
      count, [&](Index i) { return Cholesky(matrices[i]).factor(); },
      [&](Index i) { return Eigen::LLT<Dense>(matrices[i]).matrixLLT()(0, 0); });
  compare(
      count, [&](Index i) { return reduce_to_tridiagonal(PackedTriangle(matrices[i])).taus[0]; },
      [&](Index i) { return Eigen::Tridiagonalization<Dense>(matrices[i]).packedMatrix()(0, 0); });
  compare(
      count, [&](Index i) { return divide_and_conquer(reduced[i], order).values[0]; },
      [&](Index i) {
        Solver solver;
        solver.computeFromTridiagonal(reduced[i].diagonal.matrix().transpose(),
                                      reduced[i].subdiagonal.head(order - 1).matrix().transpose());
        return solver.eigenvalues()[0];
      });
  compare(
      count, [&](Index i) { return symmetric_eigen(matrices[i]).values[0]; },
      [&](Index i) { return Solver(matrices[i]).eigenvalues()[0]; });
  std::printf("\n");
}

}  // namespace

int main() {
  Execution execution;
  execution.threads = 1;
  const Scope scope(execution);
  std::printf("The core's microseconds (%s), and Eigen's time over the core's.\n\n",
              kernels::active().name);
  std::printf(
      "| Order | Cholesky | LLT | Reduction | Tridiagonalization | Tridiagonal solve | "
      "computeFromTridiagonal | Eigen-solve | SelfAdjointEigenSolver |\n"
      "|--:|--:|--:|--:|--:|--:|--:|--:|--:|\n");
  for (const Index order : kOrders) time_order(order);
}

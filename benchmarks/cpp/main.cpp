// Times one public C++ call on data that benchmarks/native.py wrote, and prints JSON.
//
//   dafast_benchmark MODEL METHOD FILE TRAINING_ROWS ROWS FEATURES CLASSES
//
// The file holds doubles: the training rows, their labels, and then the rows to apply a model to.
#include <dafast/dafast.h>

#include <Eigen/Core>
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <dafast/dafast.hpp>
#include <fstream>
#include <limits>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using dafast::Index;
using dafast::view;
using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

constexpr double kBudget = 0.3;          // Seconds of rounds.
constexpr double kShortestRound = 1e-3;  // Quicker calls are looped.
constexpr Index kAnswerValues = 200;     // Of the result, for the harness to compare.

struct Problem {
  Matrix training, X;
  std::vector<std::int32_t> labels;
  Index n_classes;

  dafast::Dataset dataset() const { return {view(training), labels, n_classes}; }
};

struct Result {
  double seconds;
  std::vector<double> answer;
};

Problem read(const char* path, Index training_rows, Index rows, Index features, Index classes) {
  Problem problem{Matrix(training_rows, features), Matrix(rows, features), {}, classes};
  Matrix labels(training_rows, 1);
  std::ifstream file(path, std::ios::binary);
  for (Matrix* part : {&problem.training, &labels, &problem.X}) {
    file.read(reinterpret_cast<char*>(part->data()), part->size() * sizeof(double));
  }
  if (!file) throw std::runtime_error(std::string("cannot read the data in ") + path);
  problem.labels.assign(labels.data(), labels.data() + training_rows);
  return problem;
}

template <class Call>
double best_time(const Call& call) {
  const auto round = [&](long loops) {
    const auto start = std::chrono::steady_clock::now();
    for (long i = 0; i < loops; ++i) {
      call();
      asm volatile("" ::: "memory");  // Or the compiler would hoist an inlined call.
    }
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  call();
  long loops = 1;
  while (round(loops) < kShortestRound) loops *= 2;
  double best = std::numeric_limits<double>::infinity(), spent = 0;
  for (int rounds = 0; rounds < 2 || spent < kBudget; ++rounds) {
    const double seconds = round(loops);
    best = std::min(best, seconds / loops);
    spent += seconds;
  }
  return best;
}

template <class Values>
Result result(double seconds, const Values& values) {
  return {seconds, {values.data(), values.data() + std::min<Index>(values.size(), kAnswerValues)}};
}

/// Times `write(output)` into a buffer of this shape.
template <class Write>
Result time_output(Index rows, Index cols, const Write& write) {
  Matrix out(rows, cols);
  const dafast::Output output = view(out);
  return result(best_time([&] { write(output); }), out);
}

template <class Fit>
Result time_method(const std::string& method, const Problem& problem, const Fit& fit) {
  auto model = fit(problem.dataset());
  const dafast::Input X = view(problem.X);
  if (method == "fit") {
    const double seconds = best_time([&] { model = fit(problem.dataset()); });
    Matrix posteriors(X.rows, problem.n_classes);
    model.predict_proba(X, view(posteriors));
    return result(seconds, posteriors);
  }
  if (method == "predict") {
    std::vector<std::int64_t> labels(X.rows);
    return result(best_time([&] { model.predict(X, labels); }), labels);
  }
  if (method == "predict_proba") {
    return time_output(X.rows, problem.n_classes, [&](auto& out) { model.predict_proba(X, out); });
  }
  if constexpr (std::is_base_of_v<dafast::Projector, decltype(model)>) {
    if (method == "transform") {
      return time_output(X.rows, model.n_components(), [&](auto& out) { model.transform(X, out); });
    }
  }
  throw std::invalid_argument("no such method: " + method);
}

/// The first row's LDA projection by Eigen alone, with the centre folded into an offset.
template <class Axes>
Result time_eigen(const Problem& problem) {
  const auto model = dafast::fit_linear(problem.dataset());
  const auto stored = model.axes();
  const Axes axes =
      Axes::NullaryExpr(stored.rows, stored.cols, [&](Index i, Index j) { return stored(i, j); });
  const Eigen::VectorXd offset = axes * Eigen::VectorXd::Map(model.centre().data(), stored.cols);
  const Eigen::VectorXd x = problem.X.row(0);
  Eigen::VectorXd scores(stored.rows);
  const auto project = [&] {
    scores.noalias() = axes * x;
    scores -= offset;
  };
  return result(best_time(project), scores);
}

/// LDA's projection or probabilities through the C API.
Result time_c(const std::string& method, const Problem& problem) {
  const auto check = [](dafast_status status) {
    if (status != DAFAST_OK) throw std::runtime_error(dafast_last_error());
  };
  const dafast::LinearModel fitted = dafast::fit_linear(problem.dataset());
  const std::string bytes = dafast::to_bytes({fitted});
  dafast_model* model = nullptr;
  check(dafast_model_from_bytes(bytes.data(), bytes.size(), &model));
  const bool projects = method == "transform";
  const auto score = projects ? dafast_transform : dafast_predict_proba;
  Matrix values(problem.X.rows(), projects ? fitted.n_components() : fitted.n_classes());
  const dafast_input X{problem.X.data(), DAFAST_FLOAT64, problem.X.rows(), problem.X.cols()};
  const dafast_output out{values.data(), DAFAST_FLOAT64, values.rows(), values.cols()};
  const double seconds = best_time([&] { check(score(model, &X, &out, nullptr)); });
  dafast_model_free(model);
  return result(seconds, values);
}

Result time_function(const std::string& name, const Problem& problem) {
  if (name == "eigen_row_major") return time_eigen<Matrix>(problem);
  if (name == "eigen_column_major") return time_eigen<Eigen::MatrixXd>(problem);
  const dafast::Input X = view(problem.training);
  if (name == "gram_matrix") {
    return time_output(X.rows, X.rows, [&](auto& out) { dafast::gram_matrix(X, {}, out); });
  }
  if (name == "scatter_matrices") {
    dafast::Array within, between;
    const auto scatter = [&] {
      dafast::ClassStatistics statistics(false);
      within = statistics.update(problem.dataset()).within_scatter();
      between = statistics.between_scatter();
    };
    return result(best_time(scatter), within.values);
  }
  if (name == "generalized_eigh") {  // The training rows are A, and the others B.
    dafast::Eigenpairs pairs;
    const auto solve = [&] { pairs = dafast::generalized_eigh(X, view(problem.X)); };
    return result(best_time(solve), pairs.values);
  }
  throw std::invalid_argument("no such function: " + name);
}

Result time_call(const std::string& model, const std::string& method, const Problem& problem) {
  using Data = const dafast::Dataset&;
  if (model == "function") return time_function(method, problem);
  if (model == "c") return time_c(method, problem);
  if (model == "lda") {
    return time_method(method, problem, [](Data data) { return dafast::fit_linear(data); });
  }
  if (model == "gda") {
    return time_method(method, problem, [](Data data) { return dafast::fit_kernel(data); });
  }
  if (model != "qda" && model != "rda") throw std::invalid_argument("no such model: " + model);
  dafast::QuadraticOptions options;
  options.pooling = model == "rda" ? 0.5 : 0;
  return time_method(method, problem,
                     [&](Data data) { return dafast::fit_quadratic(data, options); });
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 8) {
    throw std::invalid_argument("run it by: python -m benchmarks cpp --executable PATH");
  }
  const auto number = [&](int position) { return std::stol(argv[position]); };
  const Problem problem = read(argv[3], number(4), number(5), number(6), number(7));
  const Result found = time_call(argv[1], argv[2], problem);
  std::printf("{\"seconds\": %.6e, \"answer\": [", found.seconds);
  for (std::size_t i = 0; i < found.answer.size(); ++i) {
    std::printf("%s%.17e", i ? ", " : "", found.answer[i]);
  }
  std::puts("]}");
} catch (const std::exception& error) {
  std::fprintf(stderr, "dafast_benchmark: %s\n", error.what());
  return 1;
}

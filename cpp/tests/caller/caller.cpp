// Uses dafast beside an Eigen of its own, whose version, alignment and vector width differ from
// the library's. Describes the library if the answers are right.

#include <Eigen/Core>
#include <dafast/dafast.hpp>
#include <iostream>
#include <limits>

int main() {
  constexpr int n = 20000, d = 40, classes = 4;
  Eigen::MatrixXd X = Eigen::MatrixXd::Random(n, d);
  std::vector<std::int32_t> y(n);
  for (int i = 0; i < n; ++i) y[i] = i % classes, X(i, y[i]) += 3;

  const dafast::Dataset data{dafast::view(X), y, classes};
  const dafast::ModelFile file = dafast::from_bytes(dafast::to_bytes({dafast::fit_linear(data)}));
  const auto& model = std::get<dafast::LinearModel>(file.content);
  Eigen::MatrixXd Z(n, model.n_components());
  model.transform(data.X, dafast::view(Z), {4});

  // The scores have unit within-class covariance.
  for (int i = 0; i < n; ++i) {
    for (int axis = 0; axis < Z.cols(); ++axis) Z(i, axis) -= model.centroids()(y[i], axis);
  }
  if (Z.cols() != classes - 1 || !(Z.transpose() * Z / n).isIdentity(1e-10)) return 1;

  // The check for NaN survives a parent project's flags, and the exception reaches its handler.
  X(7, 3) = std::numeric_limits<double>::quiet_NaN();
  try {
    dafast::fit_linear(data);
    return 1;
  } catch (const dafast::InvalidInput& error) {
    if (std::string(error.what()).find("NaN at row 7, column 3") == std::string::npos) return 1;
  }

  const dafast::BuildInfo info = dafast::build_info();
  std::cout << "dafast " << info.version << ", " << info.compiler << ", Eigen " << info.eigen
            << ", " << info.instruction_set << (info.openmp ? ", with" : ", without") << " OpenMP, "
            << info.threads << " thread(s)\n";
}

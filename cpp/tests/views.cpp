// Every model gives the same answer whatever the layout and the type of its input and output.

#include "plain.hpp"

TEST_CASE("every kind of input gives the same models and the same scores") {
  for (const Sample& sample : {counts(75, 11, 3), counts(21, 37, 3)}) {
    const Index n = sample.n, d = sample.d;
    const Matrix by_columns = matrix(sample.X()), reversed = by_columns.reverse();
    Matrix padded = Matrix::Constant(n + 3, d + 2, NAN);
    padded.block(2, 1, n, d) = by_columns;
    std::vector<double> spaced(3 * n * d, NAN);
    for (Index at = 0; at < n * d; ++at) spaced[3 * at] = sample.values[at];
    const std::vector<float> floats(sample.values.begin(), sample.values.end());
    const std::vector<std::uint8_t> bytes(sample.values.begin(), sample.values.end());
    const std::vector<std::int64_t> integers(sample.values.begin(), sample.values.end());
    const Sparse sparse(sample);
    const std::vector<float> sparse_floats(sparse.values.begin(), sparse.values.end());

    const std::map<std::string, Input> inputs{
        {"column-major", view(by_columns)},
        {"block", view(padded.block(2, 1, n, d))},
        {"strided", View<double>{spaced.data(), n, d, 3 * d, 3}},
        {"backwards", View<const double>{reversed.data() + n * d - 1, n, d, -1, -n}},
        {"float", view(floats.data(), n, d)},
        {"byte", view(bytes.data(), n, d)},
        {"integer", view(integers.data(), n, d)},
        {"sparse", sparse.X()},
        {"sparse float",
         Input::sparse(sparse_floats.data(), sparse.indices.data(), sparse.offsets.data(), n, d)}};
    const std::vector<ModelFile> expected = fit_each(sample.all());
    for (const auto& input : inputs) {
      CAPTURE(input.first);
      const Input& X = input.second;
      const std::vector<ModelFile> refitted = fit_each({X, sample.labels, 3});
      for (std::size_t i = 0; i < expected.size(); ++i) {
        CAPTURE(i);
        const Matrix right = probabilities(expected[i].classifier(), sample.X());
        CHECK(error(probabilities(expected[i].classifier(), X), right) < 1e-11);
        CHECK(error(probabilities(refitted[i].classifier(), sample.X()), right) <
              (X.scalar == Scalar::float32 ? 1e-4 : 1e-8));
      }
    }
  }
}

TEST_CASE("every kind of output gets the result, and nothing beside it changes") {
  const Sample sample = counts(75, 11, 3);
  const std::vector<float> floats(sample.values.begin(), sample.values.end());
  for (const ModelFile& file : fit_each(sample.all())) {
    const Classifier& model = file.classifier();
    const Matrix all = probabilities(model, sample.X());
    for (const Index n : {1, 2, 5, 17, 75}) {
      CAPTURE(n);
      const Input X = sample.rows(0, n).X;
      const Matrix expected = all.topRows(n);
      Matrix frame = Matrix::Constant(n + 2, 5, 7);
      model.predict_proba(X, view(frame.block(1, 1, n, 3)));
      CHECK(error(frame.block(1, 1, n, 3), expected) < 1e-12);
      CHECK((frame.array() == 7).count() == frame.size() - 3 * n);

      for (const Index step : {1, 2}) {
        std::vector<double> buffer(3 * n * step, 7);
        const View<double> out{buffer.data(), n, 3, 3 * step, step};
        model.predict_proba(X, out);
        CHECK(error(matrix(out), expected) < 1e-12);
        CHECK(std::count(buffer.begin(), buffer.end(), 7) == 3 * n * (step - 1));
      }
      Eigen::MatrixXf single(n, 3);
      model.predict_proba(view(floats.data(), n, 11), view(single));
      CHECK(error(single.cast<double>(), expected) < 1e-5);
    }
    CHECK(predict(model, view(sample.values.data(), 0, 11)).empty());
  }
}

TEST_CASE("one row is projected like a row of a batch") {
  for (const Sample& sample : {counts(30, 1, 2), counts(90, 13, 10), counts(240, 67, 60)}) {
    const LinearModel model = fit_linear(sample.all());
    const Matrix X = matrix(sample.X()), expected = transform(model, sample.X()).row(3);
    CHECK(error(transform(model, sample.rows(3, 1).X), expected) < 1e-12);
    CHECK(error(transform(model, view(X.row(3))), expected) < 1e-12);
    const Eigen::VectorXf x = X.row(3).cast<float>();
    Eigen::VectorXf scores(model.n_components());
    model.transform(view(x.transpose()), view(scores.transpose()));
    CHECK(error(scores.transpose().cast<double>(), expected) < 1e-6);
  }
}

TEST_CASE("labels, decisions and both kinds of probability agree") {
  for (const Index classes : {2, 5}) {
    const Sample sample = blobs(70, 4, classes);
    for (const ModelFile& file : fit_each(sample.all())) {
      const Classifier& model = file.classifier();
      const Matrix expected = probabilities(model, sample.X());
      Matrix logs(70, classes), decisions = Matrix::Zero(70, classes);
      model.predict_log_proba(sample.X(), view(logs));
      model.decision_function(sample.X(), view(decisions.rightCols(classes == 2 ? 1 : classes)));
      CHECK(error(logs.array().exp(), expected) < 1e-12);
      CHECK(error(plain::softmax(decisions), expected) < 1e-12);
      std::vector<std::int64_t> likeliest(70);
      for (Index i = 0; i < 70; ++i) expected.row(i).maxCoeff(&likeliest[i]);
      CHECK(predict(model, sample.X()) == likeliest);
    }
  }
}

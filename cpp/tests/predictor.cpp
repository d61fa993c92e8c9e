#include "plain.hpp"

namespace {

const Sample sample = blobs(90, 4, 3), unseen = blobs(21, 4, 3, 1);

}  // namespace

TEST_CASE("a predictor, and one made of its arrays, score as the model does") {
  for (const ModelFile& file : fit_each(sample.all())) {
    const Matrix expected = probabilities(file.classifier(), unseen.X());
    const Predictor predictor = file.predictor();
    CHECK(predictor.priors().empty());
    CHECK(error(probabilities(predictor, unseen.X()), expected) == 0);
    CHECK(error(probabilities(Predictor::from_arrays(predictor.arrays()), unseen.X()), expected) ==
          0);
    CHECK(to_bytes({predictor}).size() < to_bytes(file).size());
  }
}

TEST_CASE("weights from elsewhere") {
  const LinearModel model = fit_linear(sample.all());
  const Predictor classifier = Predictor::from_linear(model.coefficients(), model.intercepts());
  CHECK(error(probabilities(classifier, unseen.X()), probabilities(model, unseen.X())) < 1e-12);
  CHECK_FALSE(classifier.has_axes());
  CHECK_REFUSED(InvalidInput, "no discriminant axes", transform(classifier, unseen.X()));

  const Predictor projection = Predictor::from_projection(model.axes(), model.centre());
  CHECK(error(transform(projection, unseen.X()), transform(model, unseen.X())) < 1e-12);
  CHECK_REFUSED(InvalidInput, "without classes", predict(projection, unseen.X()));
}

TEST_CASE("arrays that define no model are refused by name") {
  const Arrays good = fit_linear(sample.all()).predictor().arrays();
  Arrays arrays = good;
  arrays.erase("origin");
  CHECK_REFUSED(InvalidInput, "origin", Predictor::from_arrays(arrays));
  arrays = good;
  arrays["axes"].shape = {4, 2};
  CHECK_REFUSED(InvalidInput, "axes", Predictor::from_arrays(arrays));
  arrays["axes"].shape = {200, 4};
  CHECK_REFUSED(InvalidInput, "axes", Predictor::from_arrays(arrays));
  arrays = good;
  arrays["surplus"] = good.at("origin");
  CHECK_REFUSED(InvalidInput, "surplus", Predictor::from_arrays(arrays));
}

TEST_CASE("moments from elsewhere give the model of the rows") {
  const plain::Moments m(sample);
  const ClassStatistics pooled =
      ClassStatistics::from_moments({m.counts, view(m.means), view(m.within)});
  CHECK_FALSE(pooled.per_class());
  CHECK(error(probabilities(solve_linear(pooled), unseen.X()),
              probabilities(fit_linear(sample.all()), unseen.X())) < 1e-10);
}

TEST_CASE("a fit reads a caller's source of rows") {
  struct Halves : RowSource {
    ClassStatistics statistics(const Wanted& wanted) const override {
      return ClassStatistics(wanted.per_class)
          .update(sample.rows(0, 45))
          .update(sample.rows(45, 45));
    }
    Array measure(const SecondPass& pass) const override {
      return dafast::measure(pass, sample.all());
    }
  };
  const QuadraticOptions options{
      0, {0, Shrinkage::Target::diagonal, Shrinkage::Rule::ledoit_wolf_per_class}};
  CHECK(error(probabilities(fit_quadratic_from(Halves(), options), unseen.X()),
              probabilities(fit_quadratic(sample.all(), options), unseen.X())) < 1e-10);
}

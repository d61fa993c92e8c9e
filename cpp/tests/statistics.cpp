#include "plain.hpp"

namespace {

void check_moments(const ClassStatistics& statistics, const plain::Moments& expected) {
  CHECK(statistics.counts() == expected.counts);
  CHECK(error(matrix(statistics.means()), expected.means) < 1e-12);
  CHECK(error(matrix(statistics.within_scatter()), expected.within) < 1e-12);
  CHECK(error(matrix(statistics.between_scatter()), expected.between) < 1e-12);
}

}  // namespace

TEST_CASE("scatter matrices equal the textbook sums, at every ragged width") {
  for (const Index d : {1, 2, 3, 7, 8, 9, 15, 17, 23, 25, 33, 49}) {
    CAPTURE(d);
    for (const Index n : {11, 131}) {
      const Sample sample = blobs(n, d, 3);
      const plain::Moments expected(sample);
      check_moments(ClassStatistics(true).update(sample.all()), expected);
      check_moments(ClassStatistics(false).update(sample.all()), expected);
    }
  }
}

TEST_CASE("batches, single rows and merges give the statistics of all the rows") {
  for (const Sample& sample : {blobs(90, 6, 4), blobs(30, 41, 4)}) {
    const plain::Moments expected(sample);
    const Dataset head = sample.rows(0, 3), tail = sample.rows(3, sample.n - 3);
    for (const bool per_class : {true, false}) {
      const ClassStatistics empty(per_class);
      const auto first = ClassStatistics(empty).update(head);
      const auto second = ClassStatistics(empty).update(tail);
      check_moments(first + second, expected);
      check_moments(second + empty + first, expected);
      check_moments(ClassStatistics(first).update(tail), expected);
      ClassStatistics stream(per_class);
      for (Index i = 0; i < sample.n; ++i) stream.update(sample.rows(i, 1));
      check_moments(stream, expected);
      CHECK(stream.per_class() == per_class);
      CHECK(first.counts() == std::vector<double>{1, 1, 1, 0});
      CHECK(empty.n_features() == 0);
    }
    const auto mixed = ClassStatistics(true).update(head) + ClassStatistics(false).update(tail);
    CHECK(!mixed.per_class());
    check_moments(mixed, expected);
  }
}

TEST_CASE("a weight of two, and a sum with itself, repeat the rows") {
  const Sample sample = blobs(40, 5, 2);
  Sample twice = sample;
  twice.n *= 2;
  twice.values.insert(twice.values.end(), sample.values.begin(), sample.values.end());
  twice.labels.insert(twice.labels.end(), sample.labels.begin(), sample.labels.end());
  const std::vector<double> weights(sample.n, 2);
  check_moments(ClassStatistics().update({sample.X(), sample.labels, 2, weights}),
                plain::Moments(twice));
  ClassStatistics statistics = ClassStatistics().update(sample.all());
  const ClassStatistics& same = statistics;
  check_moments(statistics += same, plain::Moments(twice));
}

TEST_CASE("a large offset costs the scatter no digits") {
  Sample sample = counts(200, 4, 2);
  const plain::Moments expected(sample);
  for (double& value : sample.values) value += 1e12;
  const auto statistics = ClassStatistics().update(sample.rows(0, 70)).update(sample.rows(70, 130));
  CHECK(error(matrix(statistics.within_scatter()), expected.within) < 1e-12);
  CHECK(error(matrix(statistics.between_scatter()), expected.between) < 1e-12);
}

TEST_CASE("classes can be added and renumbered") {
  Sample sample = blobs(30, 3, 3);
  ClassStatistics statistics;
  statistics.update({sample.rows(0, 2).X, sample.rows(0, 2).labels, 2}).update(sample.rows(2, 28));
  check_moments(statistics, plain::Moments(sample));

  const std::vector<std::int32_t> positions{2, 0, 1};
  for (auto& label : sample.labels) label = positions[label];
  check_moments(statistics.relabelled(positions, 3), plain::Moments(sample));
  CHECK(statistics.relabelled(positions, 4).counts() == std::vector<double>{10, 10, 10, 0});
}

TEST_CASE("statistics can be made from moments") {
  const plain::Moments moments(blobs(40, 4, 2));
  Matrix covariances(8, 4);
  covariances << moments.scatters[0] / 20, moments.scatters[1] / 20;
  check_moments(
      ClassStatistics::from_moments(moments.counts, view(moments.means), view(covariances)),
      moments);
}

TEST_CASE("a second pass projects the scatter") {
  const Sample sample = blobs(50, 4, 2), directions = blobs(3, 4, 1);
  const SecondPass pass{SecondPass::Kind::projected_scatter,
                        ClassStatistics().update(sample.all()).means(),
                        {3, 4, directions.values},
                        {1, 1}};
  const Matrix sum =
      matrix(measure(pass, sample.rows(0, 21))) + matrix(measure(pass, sample.rows(21, 29)));
  CHECK(error(sum, plain::congruent(matrix(directions.X()), plain::Moments(sample).within)) <
        1e-12);
}

// Whatever is wrong with a call of the C API, it gives a status and says why.

#include <thread>

#include "c_handles.hpp"
#include "plain.hpp"

#define CHECK_STATUS(status, words, ...)                    \
  do {                                                      \
    CHECK((__VA_ARGS__) == status);                         \
    CHECK(dafast_last_error() == doctest::Contains(words)); \
  } while (false)
#define CHECK_INVALID(words, ...) CHECK_STATUS(DAFAST_INVALID_INPUT, words, __VA_ARGS__)

namespace {

const Sample sample = blobs(30, 4, 3);

/// Marks an argument that may be null, or is no pointer.
template <class T>
struct Kept {
  T value;
};
template <class T>
Kept(T) -> Kept<T>;

template <class T>
T argument(Kept<T> kept, bool) {
  return kept.value;
}

template <class T>
T* argument(T* pointer, bool as_null) {
  return as_null ? nullptr : pointer;
}

template <class Function, std::size_t... places, class... Arguments>
void check_nulls_at(Function function, std::index_sequence<places...>, Arguments... arguments) {
  const bool is_needed[] = {std::is_pointer_v<Arguments>...};
  for (std::size_t place = 0; place < sizeof...(places); ++place) {
    CAPTURE(place);
    if (is_needed[place])
      CHECK_INVALID("is NULL", function(argument(arguments, places == place)...));
  }
}

/// Calls the function with each of its pointers null in turn.
template <class Function, class... Arguments>
void check_nulls(Function function, Arguments... arguments) {
  check_nulls_at(function, std::index_sequence_for<Arguments...>(), arguments...);
}

struct Fixture {
  dafast_dataset data = c::dataset(sample);
  c::Owner<dafast_estimator> estimator = c::estimator(DAFAST_LDA);
  c::Owner<dafast_statistics> statistics = c::statistics();
  c::Model model = c::fit(estimator, data);
  std::string bytes = c::bytes_of(model);
  double values[30 * 3];
  dafast_output out{values, DAFAST_FLOAT64, 30, 3, 0, 0};
  std::int64_t classes[30];
  dafast_model* result = model.get();

  dafast_status probabilities(const dafast_input& X) {
    return dafast_predict_proba(model.get(), &X, &out, nullptr);
  }
  dafast_status fit() { return dafast_fit(estimator.get(), &data, nullptr, &result); }
};

}  // namespace

TEST_CASE_FIXTURE(Fixture, "C: a null pointer gives a status") {
  const Kept none{nullptr};
  const Kept zero{0}, three{3};
  const char* texts[] = {"a", "b", "c", "d"};
  const double reals[] = {1, 2, 3};
  dafast_statistics* new_statistics;
  dafast_label label;
  void* new_bytes;
  std::size_t size;
  dafast_model* const m = model.get();
  dafast_statistics* const s = statistics.get();
  dafast_estimator* const e = estimator.get();

  CHECK_INVALID("execution is NULL", dafast_execution_new(nullptr));
  CHECK_INVALID("execution is NULL", dafast_execution_set_threads(nullptr, 1));
  CHECK_INVALID("execution is NULL", dafast_execution_set_progress(nullptr, nullptr, nullptr));
  check_nulls(dafast_model_load, "model", &result);
  check_nulls(dafast_model_from_bytes, bytes.data(), Kept{bytes.size()}, &result);
  check_nulls(dafast_model_save, m, "model");
  check_nulls(dafast_model_to_bytes, m, &new_bytes, &size);
  check_nulls(dafast_model_predictor, m, &result);
  check_nulls(dafast_model_shape, m, none, none, none);
  check_nulls(dafast_model_label, m, zero, &label);
  check_nulls(dafast_model_feature_name, m, zero, texts);
  check_nulls(dafast_model_set_integer_labels, m, classes, three);
  check_nulls(dafast_model_set_real_labels, m, reals, three);
  check_nulls(dafast_model_set_text_labels, m, texts, three);
  check_nulls(dafast_model_set_feature_names, m, texts, Kept{4});
  for (const auto score :
       {dafast_transform, dafast_predict_proba, dafast_predict_log_proba, dafast_decision_function})
    check_nulls(score, m, &data.X, &out, none);
  check_nulls(dafast_predict, m, &data.X, classes, Kept{30}, none);
  check_nulls(dafast_statistics_new, zero, &new_statistics);
  check_nulls(dafast_statistics_update, s, &data, none);
  check_nulls(dafast_statistics_merge, s, s);
  check_nulls(dafast_statistics_shape, s, none, none);
  check_nulls(dafast_statistics_to_bytes, s, &new_bytes, &size);
  check_nulls(dafast_statistics_from_bytes, bytes.data(), Kept{bytes.size()}, &new_statistics);
  CHECK_INVALID("estimator is NULL", dafast_estimator_new(DAFAST_LDA, nullptr));
  check_nulls(dafast_estimator_set_number, e, "tol", zero);
  check_nulls(dafast_estimator_set_text, e, "shrinkage", "oas");
  check_nulls(dafast_estimator_set_numbers, e, "priors", reals, three);
  check_nulls(dafast_fit, e, &data, none, &result);
  check_nulls(dafast_solve, e, s, none, &result);

  texts[1] = nullptr;
  CHECK_INVALID("labels[1] is NULL", dafast_model_set_text_labels(m, texts, 3));
  CHECK_INVALID("X has no data", probabilities(c::input(nullptr, DAFAST_FLOAT64, 30, 4)));
  out.data = nullptr;
  CHECK_INVALID("output has no data", probabilities(data.X));
  data.classes = nullptr;
  CHECK_INVALID("classes is NULL", fit());
  CHECK((c::bytes_of(model) == bytes));

  dafast_model_free(nullptr);
  dafast_statistics_free(nullptr);
  dafast_estimator_free(nullptr);
  dafast_execution_free(nullptr);
  dafast_bytes_free(nullptr);
}

TEST_CASE_FIXTURE(Fixture, "C: wrong shapes, types and values give a status") {
  const double* x = sample.values.data();
  CHECK_INVALID("X has 3 features", probabilities(c::input(x, DAFAST_FLOAT64, 30, 3)));
  CHECK_INVALID("the result is 29 x 3", probabilities(c::input(x, DAFAST_FLOAT64, 29, 4)));
  CHECK_INVALID("negative", probabilities(c::input(x, DAFAST_FLOAT64, -1, 4)));
  CHECK_INVALID("no dafast_type", probabilities(c::input(x, 0, 30, 4)));
  CHECK_INVALID("both strides", probabilities({x, DAFAST_FLOAT64, 30, 4, 4, 0, nullptr, nullptr}));
  CHECK_INVALID("29 entries", dafast_predict(model.get(), &data.X, classes, 29, nullptr));
  CHECK_INVALID("negative", dafast_predict(model.get(), &data.X, classes, -1, nullptr));

  out.rows = 1;
  const double with_nan[] = {1, 2, NAN, 4};
  CHECK_INVALID("NaN at row 0, column 2", probabilities(c::input(with_nan, DAFAST_FLOAT64, 1, 4)));
  const std::int64_t offsets[] = {0, 2};
  const std::int32_t indices[] = {1, 4};
  CHECK_INVALID("below 4", probabilities({x, DAFAST_FLOAT64, 1, 4, 0, 0, offsets, indices}));
  CHECK_INVALID("no indices", probabilities({x, DAFAST_FLOAT64, 1, 4, 0, 0, offsets, nullptr}));
  CHECK_INVALID("no offsets", probabilities({x, DAFAST_FLOAT64, 1, 4, 0, 0, nullptr, indices}));
  out.type = DAFAST_UINT8;
  CHECK_INVALID("out must have the type", probabilities(c::input(x, DAFAST_FLOAT64, 1, 4)));

  dafast_label label;
  const char* name;
  const std::int64_t repeated[] = {1, 2, 1};
  CHECK_INVALID("no class 3", dafast_model_label(model.get(), 3, &label));
  CHECK_INVALID("no column -1", dafast_model_feature_name(model.get(), -1, &name));
  CHECK_INVALID("2 labels for 3", dafast_model_set_integer_labels(model.get(), repeated, 2));
  CHECK_INVALID("more than once", dafast_model_set_integer_labels(model.get(), repeated, 3));
  CHECK_INVALID("a label is", dafast_model_set_real_labels(model.get(), with_nan, 3));
  CHECK_INVALID("1 names for 4", dafast_model_set_feature_names(model.get(), &name, 1));
  CHECK((c::bytes_of(model) == bytes));

  for (const std::int64_t n_classes : {2, 0, -1}) {
    data.n_classes = n_classes;
    CHECK(fit() == DAFAST_INVALID_INPUT);
    CHECK(dafast_statistics_update(statistics.get(), &data, nullptr) == DAFAST_INVALID_INPUT);
  }
  for (const std::int64_t n_classes : {std::int64_t{1} << 40, INT64_MAX}) {
    data.n_classes = n_classes;
    CHECK_INVALID("n_classes", fit());
  }
  CHECK(!result);
}

TEST_CASE_FIXTURE(Fixture, "C: damaged bytes and absent files give a status") {
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    CAPTURE(at);
    // A block of exactly this size lets the sanitizer see a read past its end.
    const std::vector<char> start(bytes.begin(), bytes.begin() + at);
    CHECK_INVALID("truncated", dafast_model_from_bytes(start.data(), at, &result));
    std::string changed = bytes;
    changed[at] ^= 0x10;
    CHECK(dafast_model_from_bytes(changed.data(), changed.size(), &result) == DAFAST_INVALID_INPUT);
  }
  CHECK(!result);
  const std::string no_model = c::bytes_of(statistics, dafast_statistics_to_bytes);
  CHECK_INVALID("no fitted model",
                dafast_model_from_bytes(no_model.data(), no_model.size(), &result));
  const std::string kernel = to_bytes({fit_kernel(sample.all())});
  dafast_statistics* none;
  CHECK_INVALID("no statistics", dafast_statistics_from_bytes(kernel.data(), kernel.size(), &none));
  CHECK_STATUS(DAFAST_FILE_ERROR, "absent/model", dafast_model_load("absent/model", &result));
  CHECK_STATUS(DAFAST_FILE_ERROR, "absent/model", dafast_model_save(model.get(), "absent/model"));
}

TEST_CASE_FIXTURE(Fixture, "C: parameters are refused by name and by value") {
  dafast_estimator* const e = estimator.get();
  dafast_estimator* none;
  CHECK_INVALID("no dafast_method", dafast_estimator_new(0, &none));
  CHECK_INVALID("LDA has no parameter 'gamma'", dafast_estimator_set_number(e, "gamma", 1));
  CHECK_INVALID("LDA has no parameter 'kernel'", dafast_estimator_set_text(e, "kernel", "rbf"));
  CHECK_INVALID("no parameter 'tol'", dafast_estimator_set_numbers(e, "tol", values, 1));
  CHECK_INVALID("auto, ledoit_wolf, oas", dafast_estimator_set_text(e, "shrinkage", "best"));
  CHECK_INVALID("0 or 1", dafast_estimator_set_number(e, "unbiased", 2));
  for (const double count : {-1.0, 1.5, 1e300, double(NAN)})
    CHECK_INVALID("whole number", dafast_estimator_set_number(e, "n_components", count));
  CHECK_INVALID("negative", dafast_execution_set_threads(c::execution().get(), -1));
  CHECK((c::bytes_of(c::fit(estimator, data)) == bytes));

  const std::pair<dafast_method, const char*> reals[] = {
      {DAFAST_LDA, "shrinkage"}, {DAFAST_LDA, "tol"},   {DAFAST_QDA, "reg_param"},
      {DAFAST_RDA, "pooling"},   {DAFAST_GDA, "alpha"}, {DAFAST_GDA, "gamma"},
      {DAFAST_GDA, "degree"}};
  for (const auto& parameter : reals) {
    for (const double value : {-1.0, double(NAN)}) {
      estimator = c::estimator(parameter.first);
      REQUIRE_OK(dafast_estimator_set_number(estimator.get(), parameter.second, value));
      CHECK_INVALID(parameter.second, fit());
    }
  }
}

TEST_CASE_FIXTURE(Fixture, "C: each other cause has its own status") {
  const auto solve = [&] {
    return dafast_solve(estimator.get(), statistics.get(), nullptr, &result);
  };
  CHECK(solve() == DAFAST_INVALID_INPUT);
  REQUIRE_OK(dafast_statistics_update(statistics.get(), &data, nullptr));
  REQUIRE_OK(dafast_estimator_set_text(estimator.get(), "shrinkage", "ledoit_wolf"));
  CHECK(solve() == DAFAST_ROWS_NEEDED);
  estimator = c::estimator(DAFAST_GDA);
  CHECK_STATUS(DAFAST_ROWS_NEEDED, "dafast_fit", solve());

  const Sample tall = blobs(2'000'000, 1, 2);  // Its Gram matrix would take 16 TB.
  data = c::dataset(tall);
  CHECK_STATUS(DAFAST_OUT_OF_MEMORY, "GiB", fit());

  estimator = c::estimator(DAFAST_QDA);
  data = c::dataset(sample, 0, 10);
  CHECK_STATUS(DAFAST_SINGULAR_MATRIX, "class #", fit());
}

TEST_CASE("C: a progress callback cancels the call") {
  // Rows that overlap make work that would take minutes, in little memory.
  constexpr Index kRows = 2'000'000, kCols = 500;
  const Sample training = blobs(600, kCols, 2), values = blobs(kRows + kCols, 1, 2);
  const c::Model model = c::fit(c::estimator(DAFAST_GDA), c::dataset(training));
  const dafast_input X{values.values.data(), DAFAST_FLOAT64, kRows, kCols, 1, 1, nullptr, nullptr};
  const dafast_progress stop_at_second = [](double, void* calls) -> int {
    return ++*static_cast<int*>(calls) == 2;
  };
  int calls = 0;
  const auto execution = c::execution();
  REQUIRE_OK(dafast_execution_set_threads(execution.get(), 2));
  REQUIRE_OK(dafast_execution_set_progress(execution.get(), stop_at_second, &calls));
  std::vector<std::int64_t> classes(kRows);
  CHECK_STATUS(DAFAST_CANCELLED, "cancelled",
               dafast_predict(model.get(), &X, classes.data(), kRows, execution.get()));
  CHECK(calls == 2);
}

TEST_CASE("C: each thread has its own last error") {
  CHECK_INVALID("model is NULL", dafast_model_shape(nullptr, nullptr, nullptr, nullptr));
  std::thread([] {
    CHECK(dafast_last_error() == std::string());
    CHECK_INVALID("execution is NULL", dafast_execution_new(nullptr));
  }).join();
  CHECK(dafast_last_error() == std::string("model is NULL"));
}

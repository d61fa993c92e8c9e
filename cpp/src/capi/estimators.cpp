// Parameters by name, and fitting with them.

#include <cmath>

#include "capi/arguments.hpp"

using namespace dafast;
using namespace dafast::capi;

struct dafast_estimator {
  dafast_method method;
  const char* name;
  std::variant<LinearOptions, QuadraticOptions, KernelOptions> options;
};

namespace {

dafast_estimator default_estimator(dafast_method method) {
  constexpr double kDefaultPooling = 0.5;  // As in Python.
  switch (method) {
    case DAFAST_LDA: return {method, "LDA", LinearOptions{}};
    case DAFAST_QDA: return {method, "QDA", QuadraticOptions{}};
    case DAFAST_RDA: return {method, "RDA", QuadraticOptions{kDefaultPooling}};
    case DAFAST_GDA: return {method, "GDA", KernelOptions{}};
  }
  fail(method, " is no dafast_method");
}

/// A number on its way into a parameter.
struct Number {
  std::string name;
  double value;

  Index count() const {
    constexpr double kLargestExact = 9007199254740992;  // 2^53
    require(value >= 0 && value <= kLargestExact && value == std::floor(value), name, " is ", value,
            "; it must be a whole number from 0 to 2^53");
    return static_cast<Index>(value);
  }

  bool flag() const {
    require(value == 0 || value == 1, name, " is ", value, "; it must be 0 or 1");
    return value == 1;
  }
};

void set_amount(Shrinkage& shrinkage, double amount) {
  shrinkage.amount = amount;
  shrinkage.rule = Shrinkage::Rule::fixed;
}

// Each `set` returns false if the method has no such parameter.

bool set(LinearOptions& options, dafast_method, const Number& number) {
  const std::string& name = number.name;
  if (name == "shrinkage") {
    set_amount(options.shrinkage, number.value);
  } else if (name == "n_components") {
    options.n_components = number.count();
  } else if (name == "n_predict_components") {
    options.n_predict_components = number.count();
  } else if (name == "tol") {
    options.tol = number.value;
  } else if (name == "unbiased") {
    options.unbiased = number.flag();
  } else if (name == "pool_by_priors") {
    options.pool_by_priors = number.flag();
  } else {
    return false;
  }
  return true;
}

bool set(QuadraticOptions& options, dafast_method method, const Number& number) {
  const std::string& name = number.name;
  if (name == "shrinkage") {
    set_amount(options.shrinkage, number.value);
  } else if (name == "pooling" && method == DAFAST_RDA) {
    options.pooling = number.value;
  } else if (name == "reg_param" && method == DAFAST_QDA) {
    options.reg_param = number.value;
  } else if (name == "unbiased") {
    options.unbiased = number.flag();
  } else {
    return false;
  }
  return true;
}

bool set(KernelOptions& options, dafast_method, const Number& number) {
  const std::string& name = number.name;
  if (name == "gamma") {
    options.kernel.gamma = number.value;
  } else if (name == "degree") {
    options.kernel.degree = number.value;
  } else if (name == "coef0") {
    options.kernel.coef0 = number.value;
  } else if (name == "alpha") {
    options.alpha = number.value;
  } else if (name == "n_components") {
    options.n_components = number.count();
  } else if (name == "n_landmarks") {
    options.n_landmarks = number.count();
  } else if (name == "seed") {
    options.seed = number.count();
  } else {
    return false;
  }
  return true;
}

/// A word on its way into a parameter.
struct Word {
  std::string name, value;

  template <class Choice>
  Choice among(const std::map<std::string, Choice>& choices) const {
    if (choices.count(value)) return choices.at(value);
    std::string words;
    for (const auto& choice : choices) words += (words.empty() ? "" : ", ") + choice.first;
    fail(name, " is '", value, "'; it must be one of ", words);
  }
};

/// For LDA, QDA and RDA.
template <class GaussianOptions>
bool set(GaussianOptions& options, const Word& word) {
  using Rule = Shrinkage::Rule;
  using Target = Shrinkage::Target;
  if (word.name == "shrinkage") {
    options.shrinkage.rule = word.among<Rule>({{"auto", Rule::ledoit_wolf_per_class},
                                               {"ledoit_wolf", Rule::ledoit_wolf},
                                               {"oas", Rule::oas}});
    options.shrinkage.amount = 0;
  } else if (word.name == "shrinkage_target") {
    options.shrinkage.target =
        word.among<Target>({{"identity", Target::identity}, {"diagonal", Target::diagonal}});
  } else {
    return false;
  }
  return true;
}

bool set(KernelOptions& options, const Word& word) {
  using Kind = Kernel::Kind;
  if (word.name != "kernel") return false;
  options.kernel.kind = word.among<Kind>({{"rbf", Kind::rbf},
                                          {"poly", Kind::poly},
                                          {"linear", Kind::linear},
                                          {"sigmoid", Kind::sigmoid},
                                          {"laplacian", Kind::laplacian},
                                          {"cosine", Kind::cosine},
                                          {"precomputed", Kind::precomputed}});
  return true;
}

}  // namespace

dafast_status dafast_estimator_new(dafast_method method, dafast_estimator** estimator) {
  return create(estimator, "estimator", [&] { return default_estimator(method); });
}

void dafast_estimator_free(dafast_estimator* estimator) { delete estimator; }

dafast_status dafast_estimator_set_number(dafast_estimator* estimator, const char* name,
                                          double value) {
  return guarded([&] {
    dafast_estimator& self = given(estimator, "estimator");
    const Number number{given_text(name, "name"), value};
    const bool known =
        std::visit([&](auto& options) { return set(options, self.method, number); }, self.options);
    require(known, self.name, " has no parameter '", name, "' that takes a number");
  });
}

dafast_status dafast_estimator_set_text(dafast_estimator* estimator, const char* name,
                                        const char* value) {
  return guarded([&] {
    dafast_estimator& self = given(estimator, "estimator");
    const Word word{given_text(name, "name"), given_text(value, "value")};
    const bool known = std::visit([&](auto& options) { return set(options, word); }, self.options);
    require(known, self.name, " has no parameter '", name, "' that takes text");
  });
}

dafast_status dafast_estimator_set_numbers(dafast_estimator* estimator, const char* name,
                                           const double* values, int64_t count) {
  return guarded([&] {
    dafast_estimator& self = given(estimator, "estimator");
    require(given_text(name, "name") == "priors", self.name, " has no parameter '", name,
            "' that takes an array");
    const Span<const double> priors = given_array(values, count, "values");
    std::visit([&](auto& options) { options.priors.assign(priors.begin(), priors.end()); },
               self.options);
  });
}

dafast_status dafast_fit(const dafast_estimator* estimator, const dafast_dataset* data,
                         const dafast_execution* execution, dafast_model** model) {
  return create(model, "model", [&]() -> ModelFile {
    const auto& options = given(estimator, "estimator").options;
    const Dataset rows = dataset_of(given(data, "data"));
    if (const auto* linear = std::get_if<LinearOptions>(&options))
      return {fit_linear(rows, *linear, execution_of(execution))};
    if (const auto* quadratic = std::get_if<QuadraticOptions>(&options))
      return {fit_quadratic(rows, *quadratic, execution_of(execution))};
    return {fit_kernel(rows, std::get<KernelOptions>(options), execution_of(execution))};
  });
}

dafast_status dafast_solve(const dafast_estimator* estimator, const dafast_statistics* statistics,
                           const dafast_execution* execution, dafast_model** model) {
  return create(model, "model", [&]() -> ModelFile {
    const auto& options = given(estimator, "estimator").options;
    const ClassStatistics& sum = given(statistics, "statistics").statistics;
    if (const auto* linear = std::get_if<LinearOptions>(&options))
      return {solve_linear(sum, *linear, {}, execution_of(execution))};
    if (const auto* quadratic = std::get_if<QuadraticOptions>(&options))
      return {solve_quadratic(sum, *quadratic, {}, execution_of(execution))};
    fail<RowsNeeded>("GDA needs the rows themselves; call dafast_fit");
  });
}

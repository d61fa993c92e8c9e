// What a solve asks for when the statistics are not enough.
//
// A solve is a pure function of statistics, options and the answers so far. It returns its result
// or a `Request`, and fit/driver.hpp calls it again once that is answered.
#pragma once

#include <map>
#include <optional>
#include <variant>

#include "linalg/graded_spectrum.hpp"

namespace dafast::detail {

/// In place of a class's label: all the classes, pooled.
constexpr Index kPooled = -1;

/// What each class's scatter is multiplied by: `each`, or else `common`, and `own` more for
/// `label`.
struct ClassWeights {
  Vector each = {};
  Index label = 0;
  double own = 0, common = 0;

  Vector for_classes(Index classes) const {
    if (each.size() > 0) return each;
    Vector all = Vector::Constant(classes, common);
    all[label] += own;
    return all;
  }
};

/// A `SecondPass`, in the statistics' units.
struct Question {
  enum class Topic {
    fourth_moments,    ///< For Ledoit-Wolf shrinkage.
    weak_directions,   ///< The scatter along directions that squaring buried.
    whitened_scatter,  ///< The scatter after whitening, which should be the identity.
    class_in_pool,     ///< One class's scatter in the pooled whitened coordinates.
  };
  Topic topic;
  Index label;  ///< The class whose covariance raised the question, or `kPooled`.
  Matrix matrix;
  ClassWeights weights;
  /// The work so far. It comes back with the answer, so that the next attempt goes on from there.
  std::optional<GradedSpectrum> progress = {};
};

struct Request {
  enum class Need {
    second_passes,  ///< The answers to `questions`.
    float64,        ///< The statistics again, without float32 products.
    class_scatter,  ///< The statistics again, with a scatter for each class.
  };
  Need need;
  std::vector<Question> questions = {};
  /// What to tell a caller who has only statistics.
  std::string refusal = {};
};

inline Request ask(Question question, std::string refusal = {}) {
  Request request{Request::Need::second_passes, {}, std::move(refusal)};
  request.questions.push_back(std::move(question));
  return request;
}

template <class T>
using Outcome = std::variant<T, Request>;

template <class T>
Request* request_in(Outcome<T>& outcome) {
  return std::get_if<Request>(&outcome);
}

template <class T>
T result_of(Outcome<T>& outcome) {
  return std::get<T>(std::move(outcome));
}

struct Answer {
  Question question;
  Matrix sum;
};

class Answers {
 public:
  explicit Answers(bool rows_at_hand) : has_rows(rows_at_hand) {}

  /// The latest answer on a topic, or null.
  const Answer* find(Question::Topic topic, Index label) const {
    const auto found = answers_.find({topic, label});
    return found == answers_.end() ? nullptr : &found->second;
  }

  void add(Answer answer) {
    const std::pair key{answer.question.topic, answer.question.label};
    answers_.insert_or_assign(key, std::move(answer));
  }

  /// Without rows, a solve makes do with one pass wherever that is accurate enough.
  bool has_rows;

 private:
  std::map<std::pair<Question::Topic, Index>, Answer> answers_;
};

}  // namespace dafast::detail

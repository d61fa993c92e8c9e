// From labels of any type to class numbers.
#pragma once

#include <functional>

#include "dafast/execution.hpp"
#include "dafast/views.hpp"

namespace dafast {

/// Labels that are equal when their bytes are. `stride` and `width` count bytes.
struct Keys {
  const void* data;
  Index count, stride, width;
};

/// Given one row for each distinct key, returns the class number of each.
using RankKeys = std::function<std::vector<std::int32_t>(const std::vector<Index>& rows)>;

/// Sets `out` to each row's class number, by hashing, which unlike sorting takes one pass.
DAFAST_API void number_labels(const Keys& keys, const RankKeys& rank, Span<std::int32_t> out,
                              const Execution& execution = {});

}  // namespace dafast

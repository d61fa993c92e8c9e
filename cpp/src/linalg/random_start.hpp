// Starting vectors for iterations.
#pragma once

#include <random>

namespace dafast::detail {

/// Numbers spread evenly over (-1, 1), and the same in every run and on every platform.
class RandomStart {
 public:
  double next() { return engine_() * 0x1p-30 - 1; }  // The engine gives 31 bits.

 private:
  std::minstd_rand engine_;
};

}  // namespace dafast::detail

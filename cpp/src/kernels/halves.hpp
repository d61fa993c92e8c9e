// The two 16-bit floating-point types, one value at a time. Both sides of the kernels' boundary
// use this file, so its functions have internal linkage.
#pragma once

#include <cstdint>

namespace dafast::kernels {

/// IEEE 754's binary16.
struct Half {
  std::uint16_t bits;
};

/// The upper half of a float32.
struct Brain {
  std::uint16_t bits;
};

static inline float float_with_bits(std::uint32_t bits) {
  float value;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

/// An element as a number that C++ can compute with.
template <class S>
static inline S number_of(S element) {
  return element;
}

static inline float number_of(Brain element) {
  return float_with_bits(std::uint32_t{element.bits} << 16);
}

static inline float number_of(Half element) {
  constexpr std::uint32_t kSmallestNormal = 0x0400, kInfinite = 0x7c00;
  const std::uint32_t magnitude = element.bits & 0x7fff;
  const std::uint32_t exponent_step = magnitude >= kInfinite ? 255 - 31 : 127 - 15;
  const float value = magnitude < kSmallestNormal
                          ? magnitude * 0x1p-24f
                          : float_with_bits((magnitude << 13) + (exponent_step << 23));
  return element.bits & 0x8000 ? -value : value;
}

}  // namespace dafast::kernels

// Tensors of bfloat16 through DLPack. NumPy takes every other type itself, and refuses this one.

#include "parts.hpp"

namespace dafast::bindings {
namespace {

/// The start of what a capsule named "dltensor" holds, as the DLPack standard lays it out.
struct DlpackTensor {
  char* data;
  std::int32_t device_type, device_id;
  std::int32_t dimensions;
  std::uint8_t type_code, bits;
  std::uint16_t lanes;
  const std::int64_t* shape;
  const std::int64_t* strides;  ///< In elements, or null for row-major order.
  std::uint64_t byte_offset;
};

constexpr std::int32_t kCpu = 1, kPinnedCpu = 3;
constexpr std::uint8_t kBfloat = 4;

/// The array holds the capsule without consuming it, so the capsule frees the tensor in the end.
py::array bfloat16_bits(const py::capsule& capsule) {
  const auto* tensor = static_cast<DlpackTensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
  if (!tensor) throw py::error_already_set();
  if (tensor->device_type != kCpu && tensor->device_type != kPinnedCpu)
    throw InvalidInput("the tensor is not in the CPU's memory");
  if (tensor->type_code != kBfloat || tensor->bits != 16 || tensor->lanes != 1)
    throw InvalidInput("the tensor does not hold bfloat16");
  const std::vector<Index> shape(tensor->shape, tensor->shape + tensor->dimensions);
  const auto* bits = reinterpret_cast<const std::uint16_t*>(tensor->data + tensor->byte_offset);
  if (!tensor->strides) return py::array_t<std::uint16_t>(shape, bits, capsule);
  std::vector<Index> strides(tensor->strides, tensor->strides + tensor->dimensions);
  for (Index& stride : strides) stride *= sizeof(std::uint16_t);
  return py::array_t<std::uint16_t>(shape, strides, bits, capsule);
}

}  // namespace

void bind_dlpack(py::module_& module) { module.def("bfloat16_bits", bfloat16_bits); }

}  // namespace dafast::bindings

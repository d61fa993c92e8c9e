// Labels to class numbers by hashing, which unlike sorting takes one pass.

#include <cstring>
#include <numeric>

#include "arrays.hpp"
#include "runtime/parallel.hpp"

namespace dafast::bindings {
namespace {

/// Numbers the distinct keys of a strided array in the order that they first appear. `kWidth` is
/// the size of a key in bytes, or 0 for any.
template <std::size_t kWidth>
class KeyNumbers {
 public:
  KeyNumbers(const char* data, Index stride, std::size_t width)
      : data_(data), stride_(stride), width_(width) {}

  std::int32_t code(Index row) {
    const std::uint64_t word = hash(row);
    for (std::size_t at = home(word);; at = (at + 1) & (slots_.size() - 1)) {
      const Slot& slot = slots_[at];
      if (slot.code < 0) return insert(row, word, at);
      if (slot.word == word &&
          (kWidth > 0 || std::memcmp(key(row), key(first_rows[slot.code]), width_) == 0))
        return slot.code;
    }
  }

  std::vector<Index> first_rows;

 private:
  struct Slot {
    std::uint64_t word = 0;
    std::int32_t code = -1;
  };
  static constexpr std::uint64_t kGolden = 0x9e3779b97f4a7c15;

  const char* key(Index row) const { return data_ + row * stride_; }
  std::size_t home(std::uint64_t word) const { return word * kGolden >> shift_; }

  /// A key of up to eight bytes is its own hash.
  std::uint64_t hash(Index row) const {
    std::uint64_t word = 0;
    if constexpr (kWidth > 0) return std::memcpy(&word, key(row), kWidth), word;
    std::size_t at = 0;
    for (std::uint32_t part; at + 4 <= width_; at += 4)
      std::memcpy(&part, key(row) + at, 4), word = word * 33 + part;
    for (; at < width_; ++at) word = word * 33 + key(row)[at];
    return word;
  }

  __attribute__((noinline)) std::int32_t insert(Index row, std::uint64_t word, std::size_t at) {
    const auto added = static_cast<std::int32_t>(first_rows.size());
    slots_[at] = {word, added};
    first_rows.push_back(row);
    // Collisions cost a mispredicted branch on every row, so a small table is kept nearly empty.
    if (first_rows.size() * (first_rows.size() < 1024 ? 16 : 3) < slots_.size()) return added;
    const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
    --shift_;
    for (const Slot& slot : old) {
      if (slot.code < 0) continue;
      for (at = home(slot.word); slots_[at].code >= 0;) at = (at + 1) & (slots_.size() - 1);
      slots_[at] = slot;
    }
    return added;
  }

  const char* data_;
  Index stride_;
  std::size_t width_;
  std::vector<Slot> slots_ = std::vector<Slot>(64);
  int shift_ = 58;
};

/// Ranks int64 labels without a call back to Python. Returns the classes.
py::object rank_integers(const py::array& keys, const std::vector<Index>& rows,
                         std::vector<std::int32_t>& ranks) {
  const auto values = keys.unchecked<std::int64_t, 1>();
  std::vector<std::int64_t> classes;
  for (const Index row : rows) classes.push_back(values(row));
  ranks.resize(rows.size());
  const auto [low, high] = std::minmax_element(classes.begin(), classes.end());
  const std::int64_t lowest = rows.empty() ? 0 : *low;
  const std::uint64_t range = rows.empty() ? 0 : std::uint64_t(*high) - std::uint64_t(lowest);
  std::vector<std::int32_t> order(rows.size());
  if (range < 4 * rows.size()) {  // Nearly consecutive labels sort by their own value.
    order.assign(range + 1, -1);
    for (std::size_t i = 0; i < rows.size(); ++i) order[classes[i] - lowest] = i;
    order.erase(std::remove(order.begin(), order.end(), -1), order.end());
  } else {
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(),
              [&](Index a, Index b) { return classes[a] < classes[b]; });
  }
  for (std::size_t i = 0; i < order.size(); ++i)
    ranks[order[i]] = i, classes[i] = values(rows[order[i]]);
  return to_numpy(classes);
}

template <std::size_t kWidth>
py::tuple encode_keys(const py::array& keys, const py::object& rank) {
  const Index count = keys.shape(0);
  const KeyNumbers<kWidth> empty(static_cast<const char*>(keys.data()), keys.strides(0),
                                 keys.itemsize());
  py::array_t<std::int32_t> result(count);
  std::int32_t* codes = result.mutable_data();

  const double work = 12 * detail::kElementWork * count;
  const Index parts = detail::threads_for(work);
  std::vector<KeyNumbers<kWidth>> tables(parts, empty);
  const auto in_parts = [&](const auto& task) {
    std::optional<GilReleased> release;
    if (count > 10000) release.emplace();
    detail::parallel_for(parts, work, [&](Index part) {
      task(part, count * part / parts, count * (part + 1) / parts);
    });
  };
  in_parts([&](Index part, Index first, Index last) {
    KeyNumbers<kWidth> table = std::move(tables[part]);
    for (Index i = first; i < last; ++i) codes[i] = table.code(i);
    tables[part] = std::move(table);
  });

  // The first part's table takes in the others' keys.
  std::vector<std::vector<std::int32_t>> merged(parts);
  for (Index part = 0; part < parts; ++part) {
    for (const Index row : std::vector(tables[part].first_rows))
      merged[part].push_back(tables[0].code(row));
  }
  std::vector<std::int32_t> ranks;
  py::object classes;
  if (rank.is_none()) {
    classes = rank_integers(keys, tables[0].first_rows, ranks);
  } else {
    const py::tuple ranked = call_python(rank, py::make_tuple(to_numpy(tables[0].first_rows)));
    const auto positions = ranked[1].cast<Contiguous<std::int32_t>>();
    classes = ranked[0];
    ranks.assign(positions.data(), positions.data() + positions.size());
  }
  in_parts([&](Index part, Index first, Index last) {
    for (std::int32_t& code : merged[part]) code = ranks.at(code);
    const std::int32_t* final_codes = merged[part].data();
    for (Index i = first; i < last; ++i) codes[i] = final_codes[codes[i]];
  });
  return py::make_tuple(classes, result);
}

/// Numbers Python objects by their values, so that equal texts at different addresses get one key.
py::array number_objects(const py::array& objects) {
  const auto* data = static_cast<const char*>(objects.data());
  py::array_t<std::int32_t> numbers(objects.shape(0));
  std::int32_t* out = numbers.mutable_data();
  py::dict known;
  py::int_ next(0);
  for (Index i = 0; i < objects.shape(0); ++i) {
    PyObject* object = *reinterpret_cast<PyObject* const*>(data + i * objects.strides(0));
    PyObject* number = PyDict_SetDefault(known.ptr(), object ? object : Py_None, next.ptr());
    if (!number) throw py::error_already_set();
    out[i] = static_cast<std::int32_t>(PyLong_AsLong(number));
    if (number == next.ptr()) next = known.size();
  }
  return numbers;
}

py::tuple encode(const py::array& keys, const py::object& rank) {
  if (keys.ndim() != 1 || (rank.is_none() && !py::isinstance<py::array_t<std::int64_t>>(keys))) {
    throw py::type_error("expected a 1-D array, of int64 unless rank is given");
  }
  if (keys.dtype().kind() == 'O') return encode(number_objects(keys), rank);
  switch (keys.itemsize()) {
    case 1: return encode_keys<1>(keys, rank);
    case 4: return encode_keys<4>(keys, rank);
    case 8: return encode_keys<8>(keys, rank);
    default: return encode_keys<0>(keys, rank);
  }
}

}  // namespace

void bind_labels(py::module_& module) { module.def("encode", encode); }

}  // namespace dafast::bindings

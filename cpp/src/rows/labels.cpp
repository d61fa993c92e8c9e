#include "dafast/labels.hpp"

#include <cstring>

#include "runtime/message.hpp"
#include "runtime/parallel.hpp"

namespace dafast {
namespace {

using namespace detail;

/// Numbers the distinct keys of a strided array in the order that they first appear. `kWidth` is
/// the size of a key in bytes, or 0 for any.
template <std::size_t kWidth>
class KeyNumbers {
 public:
  explicit KeyNumbers(const Keys& keys)
      : data_(static_cast<const char*>(keys.data)), stride_(keys.stride), width_(keys.width) {}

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
    if constexpr (kWidth > 0) {
      std::memcpy(&word, key(row), kWidth);
      return word;
    }
    std::size_t at = 0;
    for (std::uint32_t part; at + 4 <= width_; at += 4) {
      std::memcpy(&part, key(row) + at, 4);
      word = word * 33 + part;
    }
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

/// Each thread numbers a part of the rows in its own way. The numbers are then translated.
template <std::size_t kWidth>
void number_keys(const Keys& keys, const RankKeys& rank, std::int32_t* codes) {
  const double work = 12 * kElementWork * keys.count;
  const Index parts = threads_for(work);
  const auto start_of = [&](Index part) { return keys.count * part / parts; };
  std::vector<KeyNumbers<kWidth>> numbers(parts, KeyNumbers<kWidth>(keys));
  parallel_for(parts, work, [&](Index part) {
    KeyNumbers<kWidth> own = std::move(numbers[part]);  // On the stack, it stays in registers.
    for (Index i = start_of(part), last = start_of(part + 1); i < last; ++i) codes[i] = own.code(i);
    numbers[part] = std::move(own);
  });

  // The first part takes in the others' keys.
  std::vector<std::vector<std::int32_t>> translations(parts);
  for (Index part = 0; part < parts; ++part) {
    const std::vector<Index> rows = numbers[part].first_rows;
    for (const Index row : rows) translations[part].push_back(numbers[0].code(row));
  }
  const std::vector<std::int32_t> ranks = rank(numbers[0].first_rows);
  require(ranks.size() == numbers[0].first_rows.size(), "there are ", ranks.size(), " ranks for ",
          numbers[0].first_rows.size(), " distinct labels");
  parallel_for(parts, work, [&](Index part) {
    for (std::int32_t& code : translations[part]) code = ranks[code];
    const std::int32_t* translation = translations[part].data();
    for (Index i = start_of(part), last = start_of(part + 1); i < last; ++i)
      codes[i] = translation[codes[i]];
  });
}

}  // namespace

void number_labels(const Keys& keys, const RankKeys& rank, Span<std::int32_t> out,
                   const Execution& execution) {
  const Scope scope(execution);
  require(out.size == keys.count, "the output has ", out.size, " entries for ", keys.count,
          " labels");
  switch (keys.width) {
    case 1: return number_keys<1>(keys, rank, out.data);
    case 4: return number_keys<4>(keys, rank, out.data);
    case 8: return number_keys<8>(keys, rank, out.data);
    default: return number_keys<0>(keys, rank, out.data);
  }
}

}  // namespace dafast

// The envelope of a model file, and getting it to and from the disk.

#include <array>

#include "file/format.hpp"
#include "runtime/files.hpp"

namespace dafast {
namespace {

using namespace detail;

// As in PNG, the odd bytes show a transfer that took the file for text.
constexpr std::string_view kMagic =
    "\x89"
    "dafast\n";
constexpr std::size_t kHeaderBytes = 24;
constexpr const char* kDamaged = "the model file is damaged: ";

/// zlib's CRC-32, eight bytes at a time.
std::uint32_t crc32(std::string_view bytes) {
  static const auto tables = [] {
    std::array<std::array<std::uint32_t, 256>, 8> t{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t crc = byte;
      for (auto& table : t) {
        for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
        table[byte] = crc;
      }
    }
    return t;
  }();
  std::uint32_t crc = 0xffffffff;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    std::uint64_t word;
    std::memcpy(&word, bytes.data(), 8);
    word ^= crc;
    crc = 0;
    for (int i = 0; i < 8; ++i) crc ^= tables[7 - i][word >> 8 * i & 0xff];
  }
  for (const unsigned char byte : bytes) crc = crc >> 8 ^ tables[0][(crc ^ byte) & 0xff];
  return ~crc;
}

struct Header {
  std::uint32_t version = kFormatVersion, checksum = 0;
  std::uint64_t payload_bytes = 0;
};

/// Checks all that the start of a file and its length can show.
Header read_header(std::string_view start, std::uint64_t file_bytes) {
  require(start.substr(0, kMagic.size()) == kMagic.substr(0, start.size()),
          "this is not a dafast model file");
  require(start.size() >= kHeaderBytes, "the model file is truncated: it has only ", file_bytes,
          " bytes");
  Header header;
  Reader in(start.substr(kMagic.size()));
  header.version = in.number<std::uint32_t>();
  header.checksum = in.number<std::uint32_t>();
  header.payload_bytes = in.number<std::uint64_t>();
  require(header.version <= kFormatVersion, "the model file has format version ", header.version,
          ", newer than this release's ", kFormatVersion, "; upgrade dafast");
  require(header.version > 0, kDamaged, "its version is 0");
  const std::uint64_t present = file_bytes - kHeaderBytes;
  require(present >= header.payload_bytes, "the model file is truncated: it has ", present, " of ",
          header.payload_bytes, " bytes after its header");
  require(present == header.payload_bytes, kDamaged, "bytes are left over");
  return header;
}

template <class Base, class Content>
const Base& content_as(const Content& content, const char* complaint) {
  return std::visit(
      [&](const auto& held) -> const Base& {
        if constexpr (std::is_base_of_v<Base, std::decay_t<decltype(held)>>) {
          return held;
        } else {
          fail(complaint);
        }
      },
      content);
}

}  // namespace

const Classifier& ModelFile::classifier() const {
  return content_as<Classifier>(content, "the file holds statistics but no fitted model");
}

const Projector& ModelFile::projector() const {
  constexpr const char* kComplaint = "the file holds no model with discriminant axes";
  const Projector& model = content_as<Projector>(content, kComplaint);
  require(model.predictor().has_axes(), kComplaint);
  return model;
}

Predictor ModelFile::predictor() const { return classifier().predictor(); }

std::string to_bytes(const ModelFile& file) {
  const Execution serial{1};  // Files take no thread count, so they start no threads.
  const Scope scope(serial);
  Writer writer;
  writer.bytes.resize(kHeaderBytes);
  write_payload(file, writer);
  const std::string_view payload = std::string_view(writer.bytes).substr(kHeaderBytes);
  Writer header;
  header.bytes = kMagic;
  header.number(kFormatVersion);
  header.number(crc32(payload));
  header.count(payload.size());
  return std::move(writer.bytes.replace(0, kHeaderBytes, header.bytes));
}

ModelFile from_bytes(std::string_view bytes) {
  const Execution serial{1};
  const Scope scope(serial);
  const Header header = read_header(bytes.substr(0, kHeaderBytes), bytes.size());
  require(crc32(bytes.substr(kHeaderBytes)) == header.checksum, kDamaged,
          "its checksum does not match");
  Reader reader(bytes.substr(kHeaderBytes));
  try {
    return read_payload(reader, header.version);
  } catch (const InvalidInput& error) {
    fail(kDamaged, error.what());
  }
}

void save(const ModelFile& file, const std::string& path) { write_file(path, to_bytes(file)); }

ModelFile load(const std::string& path) {
  const auto check = [](std::string_view start, std::uint64_t file_bytes) {
    constexpr double kCopies = 3;  // The bytes, the model, and the model's copy for scoring.
    const Header header = read_header(start, file_bytes);
    require_memory(kCopies * header.payload_bytes, "This model file",
                   "Load it on a larger machine.");
  };
  return from_bytes(read_file(path, kHeaderBytes, check));
}

}  // namespace dafast

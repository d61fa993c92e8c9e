// Metadata and named arrays as bytes.

#include "file/format.hpp"

namespace dafast::detail {
namespace {

void write_list(const std::vector<std::string>& texts, Writer& out) {
  out.count(texts.size());
  for (const std::string& text : texts) out.text(text);
}

template <class T>
void write_list(const std::vector<T>& numbers, Writer& out) {
  out.count(numbers.size());
  out.numbers(numbers);
}

std::vector<std::string> read_texts(Reader& in) {
  std::vector<std::string> texts(in.count(8));
  for (std::string& text : texts) text = in.text();
  return texts;
}

void write_metadata(const Metadata& metadata, Writer& out) {
  out.count(metadata.labels.index());
  std::visit([&](const auto& labels) { write_list(labels, out); }, metadata.labels);
  write_list(metadata.feature_names, out);
  out.count(metadata.attributes.size());
  for (const auto& [key, value] : metadata.attributes) {
    out.text(key);
    out.text(value);
  }
}

Metadata read_metadata(Reader& in) {
  Metadata metadata;
  switch (in.code(2)) {
    case 0: metadata.labels = in.numbers<std::int64_t>(); break;
    case 1: metadata.labels = in.numbers<double>(); break;
    default: metadata.labels = read_texts(in);
  }
  metadata.feature_names = read_texts(in);
  for (Index left = in.count(16); left > 0; --left) {
    const std::string key = in.text();
    metadata.attributes[key] = in.text();
  }
  return metadata;
}

void check_metadata(const ModelFile& file) {
  const auto [classes, features] = std::visit(
      [](const auto& content) { return std::pair{content.n_classes(), content.n_features()}; },
      file.content);
  const Index labels =
      std::visit([](const auto& values) { return Index(values.size()); }, file.metadata.labels);
  const Index names = file.metadata.feature_names.size();
  require(labels == 0 || labels == classes, "there are ", labels, " labels for ", classes,
          " classes");
  require(names == 0 || names == features, "there are ", names, " feature names for ", features,
          " features");
}

void write_arrays(const Arrays& arrays, Writer& out) {
  out.count(arrays.size());
  for (const auto& [name, tensor] : arrays) {
    out.text(name);
    out.number<std::uint8_t>(tensor.values.index());
    out.number<std::uint8_t>(tensor.shape.size());
    for (const Index size : tensor.shape) out.count(size);
    std::visit([&](const auto& values) { out.numbers(values); }, tensor.values);
  }
}

Tensor read_tensor(Reader& in) {
  const int type = in.number<std::uint8_t>();
  const int dimensions = in.number<std::uint8_t>();
  require(type <= 2 && dimensions <= 2, "an array has type ", type, " and ", dimensions,
          " dimensions");
  Tensor tensor;
  Index elements = 1;
  for (int i = 0; i < dimensions; ++i) {
    // Only the last size counts elements that must be there: the first may be that of empty rows.
    tensor.shape.push_back(in.count(i + 1 < dimensions ? 0 : 4 * elements));
    elements *= tensor.shape.back();
  }
  switch (type) {
    case 0: tensor.values = in.numbers<double>(elements); break;
    case 1: tensor.values = in.numbers<float>(elements); break;
    default: tensor.values = in.numbers<std::int64_t>(elements);
  }
  return tensor;
}

Arrays read_arrays(Reader& in) {
  Arrays arrays;
  for (Index left = in.count(10); left > 0; --left) {
    std::string name = in.text();
    require(arrays.emplace(std::move(name), read_tensor(in)).second, "two arrays have one name");
  }
  return arrays;
}

}  // namespace

void write_payload(const ModelFile& file, Writer& out) {
  check_metadata(file);
  out.count(file.content.index());
  write_metadata(file.metadata, out);
  write_arrays(content_arrays(file), out);
}

ModelFile read_payload(Reader& in, std::uint32_t version) {
  const bool is_migrated = version == 1;
  const Content last = is_migrated ? Content::kernel : Content::predictor;
  const auto kind = static_cast<Content>(in.code(static_cast<Index>(last)));
  Metadata metadata = read_metadata(in);
  const Arrays arrays = is_migrated ? migrate_version_1(kind, in) : read_arrays(in);
  require(in.at_end(), "bytes are left over");
  ModelFile file = read_content(kind, arrays, is_migrated);
  file.metadata = std::move(metadata);
  check_metadata(file);
  return file;
}

}  // namespace dafast::detail

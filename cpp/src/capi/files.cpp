// Models and statistics, to and from files and memory.

#include <algorithm>

#include "capi/arguments.hpp"

using namespace dafast;
using namespace dafast::capi;

namespace {

ModelFile parse(const void* bytes, size_t size) {
  require(bytes || size == 0, "bytes is NULL");
  return from_bytes({static_cast<const char*>(bytes), size});
}

/// Hands the caller a copy of the bytes of file().
template <class File>
dafast_status serialize(void** bytes, size_t* size, const File& file) {
  if (bytes) *bytes = nullptr;
  if (size) *size = 0;
  return guarded([&] {
    require(bytes, "bytes is NULL");
    require(size, "size is NULL");
    const std::string contents = to_bytes(file());
    char* const copy = new char[contents.size()];
    std::copy(contents.begin(), contents.end(), copy);
    *bytes = copy;
    *size = contents.size();
  });
}

ClassStatistics statistics_in(const ModelFile& file) {
  if (const auto* model = std::get_if<LinearModel>(&file.content)) return model->statistics();
  if (const auto* model = std::get_if<QuadraticModel>(&file.content)) return model->statistics();
  require(std::holds_alternative<ClassStatistics>(file.content),
          "the file holds a kernel model or a predictor, which has no statistics");
  return std::get<ClassStatistics>(file.content);
}

}  // namespace

void dafast_bytes_free(void* bytes) { delete[] static_cast<char*>(bytes); }

dafast_status dafast_model_load(const char* path, dafast_model** model) {
  return create(model, "model", [&] { return load(given_text(path, "path")); });
}

dafast_status dafast_model_from_bytes(const void* bytes, size_t size, dafast_model** model) {
  return create(model, "model", [&] { return parse(bytes, size); });
}

dafast_status dafast_model_save(const dafast_model* model, const char* path) {
  return guarded([&] { save(given(model, "model").file, given_text(path, "path")); });
}

dafast_status dafast_model_to_bytes(const dafast_model* model, void** bytes, size_t* size) {
  return serialize(bytes, size, [&] { return given(model, "model").file; });
}

dafast_status dafast_statistics_to_bytes(const dafast_statistics* statistics, void** bytes,
                                         size_t* size) {
  return serialize(bytes, size,
                   [&] { return ModelFile{given(statistics, "statistics").statistics}; });
}

dafast_status dafast_statistics_from_bytes(const void* bytes, size_t size,
                                           dafast_statistics** statistics) {
  return create(statistics, "statistics", [&] { return statistics_in(parse(bytes, size)); });
}

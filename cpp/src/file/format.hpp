// The payload of a model file.
#pragma once

#include "dafast/model_file.hpp"
#include "file/archive.hpp"

namespace dafast::detail {

void write_payload(Writer& writer, const ModelFile& file);
ModelFile read_payload(Reader& reader);

}  // namespace dafast::detail

// Reading and replacing whole files. Failures throw `std::system_error`, with the path.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace dafast::detail {

/// Sees the start of a file and its whole size, and throws if the rest is not worth reading.
using CheckStart = std::function<void(std::string_view start, std::uint64_t file_bytes)>;

/// The contents of a file, once `check` has accepted its first `start_bytes`.
std::string read_file(const std::string& path, std::size_t start_bytes, const CheckStart& check);

/// Leaves the file that `fopen(path, "w")` and a write would leave, or fails where they would.
///
/// A finished copy takes the file's place in one step, so readers see the old contents or the new.
/// Where no copy could pass for the file, the file itself is overwritten instead: if it has hard
/// links or is a mount point, or if the caller may write to it but may not give a file to its owner
/// or make one in its directory.
void write_file(const std::string& path, std::string_view bytes);

}  // namespace dafast::detail

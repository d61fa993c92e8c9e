#include "runtime/files.hpp"

#include <algorithm>
#include <filesystem>
#include <random>
#include <system_error>

#include "runtime/message.hpp"
#include "runtime/paths.hpp"
#include "runtime/system.hpp"

namespace dafast::detail {
namespace {

namespace fs = std::filesystem;

/// Linux gives up on a chain of symbolic links after this many.
constexpr int kMostLinks = 40;

[[noreturn]] void fail_with(std::errc code) { throw std::system_error(std::make_error_code(code)); }

/// Whether `path` leads to a regular file. Throws unless it leads to one or to nothing.
bool is_existing_file(const std::string& path) {
  require(path.find('\0') == std::string::npos, "the path has a null character in it");
  std::error_code error;
  const fs::file_status status = fs::status(to_path(path), error);
  if (error == std::errc::no_such_file_or_directory) return false;
  if (error) throw std::system_error(error);
  if (fs::is_directory(status)) fail_with(std::errc::is_a_directory);
  require(fs::is_regular_file(status), path, " is not a regular file");
  return true;
}

/// A name in a directory. There need not be a file of that name.
struct Place {
  os::Directory directory;
  std::string name;
};

std::string directory_of(const fs::path& path) {
  return path.has_parent_path() ? from_path(path.parent_path()) : ".";
}

/// The place at the end of any symbolic links that start at `path`.
Place follow_links(const fs::path& path) {
  if (path.empty()) fail_with(std::errc::no_such_file_or_directory);
  if (!path.has_filename()) fail_with(std::errc::is_a_directory);
  Place place{os::Directory(directory_of(path)), from_path(path.filename())};
  for (int links = 0; links <= kMostLinks; ++links) {
    const std::optional<std::string> target = place.directory.link_target(place.name);
    if (!target) return place;
    place.directory = place.directory.open(directory_of(to_path(*target)));
    place.name = from_path(to_path(*target).filename());
  }
  fail_with(std::errc::too_many_symbolic_link_levels);
}

/// Writes a new file and renames it to `place`. It takes the attributes of `original`, if given.
void put_new_file(Place& place, std::string_view bytes, std::optional<os::File> original) {
  using Access = os::Directory::Access;
  // The final name is no part of this one, because it may already be as long as a name can be.
  std::random_device random;
  const std::string temporary = message(".dafast-", random(), '-', random(), ".tmp");
  std::optional<os::File> file =
      place.directory.create(temporary, original ? Access::owner_only : Access::usual);
  try {
    if (original) file->copy_attributes(*original);
    file->write(0, bytes);
    file->sync();
    file.reset();  // Windows renames neither from nor onto an open file.
    original.reset();
    place.directory.rename(temporary, place.name);
  } catch (...) {
    place.directory.try_remove(temporary);
    throw;
  }
}

/// Whether the system forbade a step, as opposed to failing at it for lack of space or the like.
bool is_forbidden(const std::error_code& error) {
  return error == std::errc::permission_denied ||        // The directory is not writable.
         error == std::errc::read_only_file_system ||    // Nor is it here.
         error == std::errc::operation_not_permitted ||  // The owner is somebody else.
         error == std::errc::invalid_argument ||         // The owner is unknown in this container.
         error == std::errc::not_supported ||            // An attribute cannot be set.
         error == std::errc::device_or_resource_busy;    // The file is a mount point.
}

/// Returns false, and changes nothing, if a new file cannot stand in for the one at `path`.
bool try_to_replace(const std::string& path, std::string_view bytes) {
  // A rename asks nothing of the file's permissions, so opening the file is what checks them.
  os::File original = os::File::open_to_write(path);
  if (original.hard_links() > 1) return false;
  try {
    Place place = follow_links(to_path(path));
    // A path such as /proc/self/fd/3 can lead to a file that has no name.
    if (!place.directory.contains(place.name)) return false;
    put_new_file(place, bytes, std::move(original));
    return true;
  } catch (const std::system_error& error) {
    if (is_forbidden(error.code())) return false;
    throw;
  }
}

/// Writes the end first, so that a full disk or a limit on size shows before anything is lost.
void overwrite(os::File file, std::string_view bytes) {
  const std::uint64_t old_size = file.size();
  const std::uint64_t last_byte = bytes.empty() ? 0 : bytes.size() - 1;
  const std::uint64_t end_start = std::min(old_size, last_byte);
  try {
    file.write(end_start, bytes.substr(end_start));
    file.sync();  // A network file system reports a lack of space only now.
  } catch (const std::system_error&) {
    file.resize(old_size);
    throw;
  }
  file.write(0, bytes.substr(0, end_start));
  file.resize(bytes.size());
  file.sync();
}

std::string read_start(const os::File& file, std::size_t count) {
  std::string bytes(count, '\0');
  bytes.resize(file.read(0, bytes.data(), count));
  return bytes;
}

}  // namespace

std::string read_file(const std::string& path, std::size_t start_bytes, const CheckStart& check) {
  try {
    if (!is_existing_file(path)) fail_with(std::errc::no_such_file_or_directory);
    // The size comes from the open file, because the path may name a newer one at any moment.
    const os::File file = os::File::open_to_read(path);
    const std::uint64_t size = file.size();
    check(read_start(file, std::min<std::uint64_t>(start_bytes, size)), size);
    return read_start(file, size);
  } catch (const std::system_error& error) {
    throw std::system_error(error.code(), path);
  }
}

void write_file(const std::string& path, std::string_view bytes) {
  try {
    if (is_existing_file(path)) {
      if (!try_to_replace(path, bytes)) overwrite(os::File::open_to_write(path), bytes);
    } else {
      Place place = follow_links(to_path(path));
      put_new_file(place, bytes, std::nullopt);
    }
  } catch (const std::system_error& error) {
    throw std::system_error(error.code(), path);
  }
}

}  // namespace dafast::detail

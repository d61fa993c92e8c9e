#include "runtime/cgroup.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/text_files.hpp"

namespace dafast::detail::cgroup {
namespace {

enum class Version { v1, v2 };

/// The names of the groups that lead down from the top of a tree.
using GroupPath = std::vector<std::string>;

/// A place where a tree, or a branch of it, appears in the file system.
struct Mount {
  GroupPath top;
  std::string directory;
};

bool contains(const std::vector<std::string>& words, std::string_view word) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

/// The list of mounts writes a space or a backslash in a path as a backslash and three octal
/// digits.
std::string unescape(const std::string& text) {
  constexpr std::size_t kDigits = 3;
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\' || i + kDigits >= text.size()) {
      plain += text[i];
      continue;
    }
    int code = 0;
    for (const char digit : text.substr(i + 1, kDigits)) code = 8 * code + (digit - '0');
    plain += static_cast<char>(code);
    i += kDigits;
  }
  return plain;
}

/// This process's group in the tree that controls `resource`.
std::optional<GroupPath> own_group(const std::string& root, Version version,
                                   std::string_view resource) {
  // A line reads "4:cpu,cpuacct:/path" in version 1, and "0::/path" in version 2.
  for (const std::string& line : split(read_text(root + "/proc/self/cgroup"), "\n")) {
    const std::size_t first_colon = line.find(':');
    const std::size_t second_colon = line.find(':', first_colon + 1);
    if (second_colon == std::string::npos) continue;
    const auto resources = split(line.substr(first_colon + 1, second_colon - first_colon - 1), ",");
    const bool matches = version == Version::v1 ? contains(resources, resource) : resources.empty();
    if (matches) return split(line.substr(second_colon + 1), "/");
  }
  return std::nullopt;
}

/// The mounts of the tree that controls `resource`.
std::vector<Mount> mounts(const std::string& root, Version version, std::string_view resource) {
  // A line reads "id parent device TOP DIRECTORY flags... - TYPE source OPTIONS".
  constexpr std::size_t kTopField = 3;
  constexpr std::size_t kDirectoryField = 4;
  std::vector<Mount> found;
  for (const std::string& line : split(read_text(root + "/proc/self/mountinfo"), "\n")) {
    const std::size_t dash = line.find(version == Version::v1 ? " - cgroup " : " - cgroup2 ");
    if (dash == std::string::npos) continue;
    const std::vector<std::string> fields = split(line, " ");
    if (fields.size() <= kDirectoryField) continue;
    const std::vector<std::string> options = split(fields.back(), ",");
    if (version == Version::v1 && !contains(options, resource)) continue;
    const GroupPath top = split(unescape(fields[kTopField]), "/");
    found.push_back({top, root + unescape(fields[kDirectoryField])});
  }
  return found;
}

/// The directories of this process's group and of the groups above it, as far as they are mounted.
std::vector<std::string> directories(const std::string& root, Version version,
                                     std::string_view resource) {
  const std::optional<GroupPath> group = own_group(root, version, resource);
  // A path with ".." leads out of the part of the tree that this process can see.
  if (!group || contains(*group, "..")) return {};
  std::vector<std::string> found;
  for (const Mount& mount : mounts(root, version, resource)) {
    const bool holds_group = mount.top.size() <= group->size() &&
                             std::equal(mount.top.begin(), mount.top.end(), group->begin());
    if (!holds_group) continue;
    std::string directory = mount.directory;
    found.push_back(directory);
    for (std::size_t level = mount.top.size(); level < group->size(); ++level) {
      directory += "/" + (*group)[level];
      found.push_back(directory);
    }
  }
  return found;
}

// Cached files do not count as memory in use, because the kernel drops them to make room. Shared
// memory, such as the contents of /dev/shm, does count.

double free_memory_v1(const std::string& directory) {
  const std::string statistics = directory + "/memory.stat";
  // This figure also covers the groups above, which a container cannot see.
  const double limit = number_after(statistics, "hierarchical_memory_limit").value_or(HUGE_VAL);
  const double own_limit = number_at(directory + "/memory.limit_in_bytes", 0).value_or(HUGE_VAL);
  const double private_bytes = number_after(statistics, "total_rss").value_or(0);
  const double shared_bytes = number_after(statistics, "total_shmem").value_or(0);
  return std::min(limit, own_limit) - private_bytes - shared_bytes;
}

double free_memory_v2(const std::string& directory) {
  const std::string statistics = directory + "/memory.stat";
  const double limit = number_at(directory + "/memory.max", 0).value_or(HUGE_VAL);  // Or "max".
  const double private_bytes = number_after(statistics, "anon").value_or(0);
  const double shared_bytes = number_after(statistics, "shmem").value_or(0);
  return limit - private_bytes - shared_bytes;
}

/// A group may run for `quota` in every `period`. "No quota" is -1 in version 1 and "max" in 2.
double processors(std::optional<double> quota, std::optional<double> period) {
  if (!quota || !period || *quota <= 0 || *period <= 0) return HUGE_VAL;
  return *quota / *period;
}

double cpu_quota_v1(const std::string& directory) {
  return processors(number_at(directory + "/cpu.cfs_quota_us", 0),
                    number_at(directory + "/cpu.cfs_period_us", 0));
}

double cpu_quota_v2(const std::string& directory) {
  return processors(number_at(directory + "/cpu.max", 0), number_at(directory + "/cpu.max", 1));
}

}  // namespace

double free_memory(const std::string& root) {
  double least = HUGE_VAL;
  for (const std::string& directory : directories(root, Version::v1, "memory")) {
    least = std::min(least, free_memory_v1(directory));
  }
  for (const std::string& directory : directories(root, Version::v2, "memory")) {
    least = std::min(least, free_memory_v2(directory));
  }
  return std::max(least, 0.0);
}

double cpu_quota(const std::string& root) {
  double least = HUGE_VAL;
  for (const std::string& directory : directories(root, Version::v1, "cpu")) {
    least = std::min(least, cpu_quota_v1(directory));
  }
  for (const std::string& directory : directories(root, Version::v2, "cpu")) {
    least = std::min(least, cpu_quota_v2(directory));
  }
  return least;
}

}  // namespace dafast::detail::cgroup

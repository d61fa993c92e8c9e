// The limits that Linux's control groups (cgroups) put on this process.
//
// Containers, Slurm and systemd place a process in a group, which is a directory in a tree. The
// limits of that group and of every group above it all apply. Version 1 has a tree for each kind
// of resource, version 2 has one tree, and a machine may use both.
//
// Each function puts `root` in front of every path that it reads, so that tests can supply a tree.
#pragma once

#include <string>

namespace dafast::detail::cgroup {

/// The bytes that are left under the tightest limit on memory; infinite if there is none.
double free_memory(const std::string& root = "");

/// How many processors the tightest CPU quota can keep busy, such as 1.5; infinite if there is
/// none.
double cpu_quota(const std::string& root = "");

}  // namespace dafast::detail::cgroup

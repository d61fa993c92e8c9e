// Limits on memory and processors, read from made-up copies of /proc and /sys.

#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>
#include <random>

#include "runtime/cgroup.hpp"
#include "runtime/thread_count.hpp"

namespace {

namespace fs = std::filesystem;
using namespace dafast::detail;

/// What version 1 reports for a group without a limit on memory.
const std::string kNoLimitV1 = "9223372036854771712\n";

const std::string kMountsV2 =
    "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
    "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 master:2 - cgroup2 cgroup2 rw,nsdelegate\n";

const std::string kMountsV1 =
    "30 22 0:26 / /sys/fs/cgroup ro - tmpfs tmpfs ro,mode=755\n"
    "31 30 0:27 / /sys/fs/cgroup/unified rw shared:5 - cgroup2 cgroup2 rw\n"
    "32 30 0:28 / /sys/fs/cgroup/cpuset rw shared:6 - cgroup cgroup rw,cpuset\n"
    "33 30 0:29 / /sys/fs/cgroup/cpu,cpuacct rw shared:7 - cgroup cgroup rw,cpu,cpuacct\n"
    "34 30 0:30 / /sys/fs/cgroup/memory rw shared:8 - cgroup cgroup rw,memory\n";

/// A temporary directory that stands for the root of a machine's file system.
class Machine {
 public:
  Machine(const std::string& groups, const std::string& mounts) {
    write("/proc/self/cgroup", groups);
    write("/proc/self/mountinfo", mounts);
  }
  ~Machine() { fs::remove_all(root_); }

  void write(const std::string& path, const std::string& text) const {
    fs::create_directories(fs::path(root_ + path).parent_path());
    std::ofstream(root_ + path) << text;
  }

  double free_memory() const { return cgroup::free_memory(root_); }
  double cpu_quota() const { return cgroup::cpu_quota(root_); }

 private:
  std::string root_ =
      fs::temp_directory_path() / ("dafast" + std::to_string(std::random_device()()));
};

}  // namespace

TEST_CASE("a machine without cgroups has no limits") {
  CHECK(cgroup::free_memory("/nonexistent") == HUGE_VAL);
  CHECK(cgroup::cpu_quota("/nonexistent") == HUGE_VAL);
}

TEST_CASE("version 2 in a container") {
  const Machine machine("0::/\n", kMountsV2);
  machine.write("/sys/fs/cgroup/memory.stat", "anon 100\nfile 700\nshmem 20\nanon_thp 50\n");
  machine.write("/sys/fs/cgroup/memory.max", "max\n");
  machine.write("/sys/fs/cgroup/cpu.max", "max 100000\n");
  CHECK(machine.free_memory() == HUGE_VAL);
  CHECK(machine.cpu_quota() == HUGE_VAL);

  machine.write("/sys/fs/cgroup/memory.max", "1000\n");
  machine.write("/sys/fs/cgroup/cpu.max", "75000 50000\n");
  CHECK(machine.free_memory() == 1000 - 100 - 20);
  CHECK(machine.cpu_quota() == 1.5);

  machine.write("/sys/fs/cgroup/memory.max", "60\n");
  CHECK(machine.free_memory() == 0);
}

TEST_CASE("version 2 under systemd takes the tightest group on the way down") {
  const Machine machine("0::/work.slice/fit:1.service/main\n", kMountsV2);
  const std::string slice = "/sys/fs/cgroup/work.slice";
  const std::string service = slice + "/fit:1.service";
  machine.write(slice + "/other.service/memory.max", "1\n");
  machine.write(slice + "/other.service/cpu.max", "1000 100000\n");
  machine.write(service + "/main/memory.max", "max\n");
  machine.write(service + "/memory.max", "4000\n");
  machine.write(service + "/memory.stat", "anon 500\n");
  machine.write(service + "/cpu.max", "400000 100000\n");
  CHECK(machine.free_memory() == 3500);
  CHECK(machine.cpu_quota() == 4);

  // The slice has the higher limit on memory, but its other services use most of it.
  machine.write(slice + "/memory.max", "9000\n");
  machine.write(slice + "/memory.stat", "anon 8000\n");
  machine.write(slice + "/cpu.max", "300000 100000\n");
  CHECK(machine.free_memory() == 1000);
  CHECK(machine.cpu_quota() == 3);
}

TEST_CASE("version 1 under Slurm has the limits on the job, above the task") {
  const Machine machine(
      "7:cpuset:/elsewhere\n5:memory:/slurm/job_7/step_0\n3:cpu,cpuacct:/slurm/job_7/task_2\n0::/"
      "\n",
      kMountsV1);
  const std::string memory = "/sys/fs/cgroup/memory/slurm/job_7";
  const std::string cpu = "/sys/fs/cgroup/cpu,cpuacct/slurm/job_7";
  machine.write(memory + "/step_0/memory.limit_in_bytes", kNoLimitV1);
  machine.write(cpu + "/task_2/cpu.cfs_quota_us", "-1\n");
  machine.write(cpu + "/task_2/cpu.cfs_period_us", "100000\n");
  CHECK(machine.free_memory() > 1e18);
  CHECK(machine.cpu_quota() == HUGE_VAL);

  machine.write(memory + "/memory.limit_in_bytes", "8000000000\n");
  machine.write(memory + "/memory.stat", "rss 1\ntotal_cache 900\ntotal_rss 300\ntotal_shmem 40\n");
  machine.write(cpu + "/cpu.cfs_quota_us", "250000\n");
  machine.write(cpu + "/cpu.cfs_period_us", "100000\n");
  CHECK(machine.free_memory() == 8e9 - 300 - 40);
  CHECK(machine.cpu_quota() == 2.5);
}

TEST_CASE("version 1 in a container mounts only the container's branch") {
  const Machine machine("5:memory:/pods/a\\x2db/inner\n3:cpu:/pods/a\\x2db\n",
                        "33 30 0:29 /pods/a\\134x2db /my\\040groups/cpu ro - cgroup none rw,cpu\n"
                        "34 30 0:30 /pods/a\\134x2db /memory ro - cgroup none rw,memory\n"
                        "35 30 0:30 /pods/a /neighbour ro - cgroup none rw,memory\n");
  machine.write("/my groups/cpu/cpu.cfs_quota_us", "50000\n");
  machine.write("/my groups/cpu/cpu.cfs_period_us", "100000\n");
  CHECK(machine.cpu_quota() == 0.5);

  machine.write("/neighbour/memory.limit_in_bytes", "1\n");
  machine.write("/memory/memory.limit_in_bytes", kNoLimitV1);
  machine.write("/memory/memory.stat", "hierarchical_memory_limit 5000\ntotal_rss 200\n");
  CHECK(machine.free_memory() == 4800);

  machine.write("/memory/inner/memory.limit_in_bytes", "3000\n");
  CHECK(machine.free_memory() == 3000);
}

TEST_CASE("one machine may control memory in version 1 and processors in version 2") {
  const Machine machine("5:memory:/a\n0::/b\n", kMountsV1);
  machine.write("/sys/fs/cgroup/memory/a/memory.limit_in_bytes", "700\n");
  machine.write("/sys/fs/cgroup/unified/b/cpu.max", "200000 100000\n");
  CHECK(machine.free_memory() == 700);
  CHECK(machine.cpu_quota() == 2);
}

TEST_CASE("a process outside the mounted branch is not bound by it") {
  const Machine machine("0::/../elsewhere\n", kMountsV2);
  machine.write("/sys/fs/cgroup/memory.max", "1000\n");
  CHECK(machine.free_memory() == HUGE_VAL);
}

TEST_CASE("files that make no sense set no limit") {
  const Machine machine("\nwords\n1:\n0::/\n", "\n - cgroup2 \n" + kMountsV2);
  for (const char* text : {"", "\n", "soon", "max max"}) {
    CAPTURE(text);
    machine.write("/sys/fs/cgroup/memory.max", text);
    machine.write("/sys/fs/cgroup/memory.stat", "anon");
    machine.write("/sys/fs/cgroup/cpu.max", text);
    CHECK(machine.free_memory() == HUGE_VAL);
    CHECK(machine.cpu_quota() == HUGE_VAL);
  }
  machine.write("/sys/fs/cgroup/cpu.max", "1000 0\n");
  CHECK(machine.cpu_quota() == HUGE_VAL);
}

TEST_CASE("a quota lowers OpenMP's default but no setting that was chosen") {
  Processors processors;
  processors.count = 64;
  CHECK(threads_under_quota(64, processors) == 64);
  processors.quota = 100;
  CHECK(threads_under_quota(64, processors) == 64);
  processors.quota = 0.1;
  CHECK(threads_under_quota(64, processors) == 1);
  processors.quota = 2.5;
  CHECK(threads_under_quota(64, processors) == 3);

  for (const int chosen : {1, 16, 128}) CHECK(threads_under_quota(chosen, processors) == chosen);
  processors.from_environment = 64;
  CHECK(threads_under_quota(64, processors) == 64);
}

#include "os/cgroups.hpp"

#include <catch2/catch.hpp>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>

namespace tenon::os {
namespace {

using Files = std::map<std::string, std::string>;

template <class Read>
auto read_from(Read read, const std::string& mounts, const std::string& cgroups, Files files) {
  namespace fs = std::filesystem;
  const fs::path root =
      fs::temp_directory_path() / ("tenon-cgroups-" + std::to_string(std::random_device()()));
  files["proc/self/mountinfo"] = "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n" + mounts;
  files["proc/self/cgroup"] = cgroups;
  for (const auto& [name, text] : files) {
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << '\n';
  }
  const auto cap = read(root.string());
  fs::remove_all(root);
  return cap;
}

std::optional<int> quota_of(const std::string& mounts, const std::string& cgroups,
                            const Files& files) {
  return read_from(cgroup_quota, mounts, cgroups, files);
}

TEST_CASE("quotas of cgroup version 2") {
  const std::string mount = "30 20 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw,nsdelegate";
  const auto at_root = [&](const char* text) {
    return quota_of(mount, "0::/", {{"cg/cpu.max", text}});
  };
  CHECK(at_root("400000 100000") == 4);
  CHECK(at_root("150000 100000") == 2);
  CHECK(at_root("1000 100000") == 1);
  for (const char* no_limit : {"max 100000", "", "5", "100000 0", "9223372036854775807 1"}) {
    CHECK(at_root(no_limit) == std::nullopt);
  }

  const Files tree{{"cg/pod/cpu.max", "300000 100000"},
                   {"cg/pod/a:b/cpu.max", "100000 50000"},
                   {"cg/pod/large/cpu.max", "800000 100000"},
                   {"cg/other/cpu.max", "100000 100000"}};
  CHECK(quota_of(mount, "0::/pod/a:b", tree) == 2);
  CHECK(quota_of(mount, "0::/pod/large", tree) == 3);
  CHECK(quota_of(mount, "0::/pod/large/leaf", tree) == 3);
  CHECK(quota_of(mount, "0::/", tree) == std::nullopt);
  CHECK(quota_of(mount, "0::/../outside", {{"cg/cpu.max", "1 1"}}) == std::nullopt);
}

TEST_CASE("quotas of cgroup version 1") {
  const std::string mounts =
      "31 20 0:27 /docker/id /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
      "32 20 0:28 /docker/id /cg/c\\040pu rw - cgroup cgroup rw,cpu,cpuacct\n"
      "33 20 0:29 / /cg/unified rw - cgroup2 cgroup2 rw";
  const auto inside = [&](const std::string& cgroup, const char* own_quota) {
    return quota_of(mounts, "3:cpuset:/elsewhere\n2:cpu,cpuacct:" + cgroup + "\n0::/",
                    {{"cg/c pu/cpu.cfs_quota_us", own_quota},
                     {"cg/c pu/cpu.cfs_period_us", "100000"},
                     {"cg/c pu/job/cpu.cfs_quota_us", "200000"},
                     {"cg/c pu/job/cpu.cfs_period_us", "100000"}});
  };
  CHECK(inside("/docker/id", "550000") == 6);
  CHECK(inside("/docker/id", "-1") == std::nullopt);
  CHECK(inside("/docker/id/job", "-1") == 2);
  CHECK(inside("/docker/id2", "550000") == std::nullopt);
}

TEST_CASE("missing or damaged tables set no quota") {
  CHECK(cgroup_quota("no such folder") == std::nullopt);
  CHECK(quota_of("30 20 - cgroup2\n\n- - - -", "nonsense", {}) == std::nullopt);
}

TEST_CASE("the lowest cap on memory counts") {
  const std::string mounts =
      "30 20 0:26 / /two rw - cgroup2 cgroup2 rw\n"
      "31 20 0:27 / /one rw - cgroup cgroup rw,memory";
  const Files tree{{"two/pod/memory.max", "8589934592"},
                   {"two/pod/job/memory.max", "max"},
                   {"one/memory.limit_in_bytes", "9223372036854771712"},
                   {"one/job/memory.limit_in_bytes", "1048576"}};
  CHECK(read_from(cgroup_memory_cap, mounts, "0::/pod/job", tree) == uint64_t{8} << 30);
  CHECK(read_from(cgroup_memory_cap, mounts, "4:memory:/job\n0::/pod", tree) == uint64_t{1} << 20);
  CHECK(read_from(cgroup_memory_cap, mounts, "0::/", tree) == std::nullopt);
}

}  // namespace
}  // namespace tenon::os

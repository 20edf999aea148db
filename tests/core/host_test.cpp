#include "core/host.hpp"

#include "core/files.hpp"
#include "support/catch.hpp"

namespace knurl {

TEST_CASE("Both versions of control groups limit memory and cores, from any group above") {
  const TemporaryPath root;
  const auto write = [&](const std::string& name, const std::string& text) {
    create_directories((root.path() / name).parent_path());
    replace_file(root.path() / name, {text});
  };
  SECTION("version 1") {
    write("proc/self/cgroup", "5:memory:/job/step\n4:cpu,cpuacct:/job/step\n1:name=systemd:/\n");
    write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "1000000\n");
    write("sys/fs/cgroup/memory/job/step/memory.limit_in_bytes", "9223372036854771712\n");
    write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", "100000\n");
    write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
  }
  SECTION("version 2") {
    write("proc/self/cgroup", "0::/job/step\n");
    write("sys/fs/cgroup/job/memory.max", "1000000\n");
    write("sys/fs/cgroup/job/step/memory.max", "max\n");
    write("sys/fs/cgroup/job/cpu.max", "100000 100000\n");
  }
  CHECK(usable_bytes(root.path()) == 1e6);
  CHECK(usable_cores(root.path()) == 1);
}

}  // namespace knurl

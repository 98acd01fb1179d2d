#include "gpu/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <future>
#include <system_error>
#include <thread>
#include <vector>

namespace tenon::gpu {

void run_in_parallel(size_t count, const std::function<void(size_t)>& task) {
  static const size_t cores = std::thread::hardware_concurrency();
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t index = next++; index < count; index = next++) {
      task(index);
    }
  };
  std::vector<std::future<void>> workers;
  try {
    while (workers.size() + 1 < std::min(count, cores)) {
      workers.push_back(std::async(std::launch::async, work));
    }
  } catch (const std::system_error&) {
    // The system allows no more threads, so those that there are will do it all.
  }
  work();
  for (std::future<void>& worker : workers) {
    worker.get();
  }
}

void copy_on_host(std::byte* to, const std::byte* from, size_t bytes) {
  constexpr size_t kShare = size_t{2} << 20;
  run_in_parallel((bytes + kShare - 1) / kShare, [&](size_t index) {
    const size_t begin = index * kShare;
    std::memcpy(to + begin, from + begin, std::min(kShare, bytes - begin));
  });
}

}  // namespace tenon::gpu

// The memory of the constants that graphs share.
#pragma once

#include <map>
#include <mutex>

#include "tenon/plugin/host.hpp"
#include "webnn/driver.hpp"

namespace tenon::delegate {

/// Holds one copy of each constant, however many graphs use it, until the last of them goes. The
/// host compiles a partition anew for each shape, and gives its weights no lasting identity, so
/// they are recognised by their bytes.
class WeightPool {
 public:
  explicit WeightPool(plugin::Context context) : context_(context) {}

  Elements share(std::span<const std::byte> bytes);
  /// Forgets the constants that no graph holds any more.
  void sweep();

 private:
  /// The size, and a hash of the first bytes.
  using Key = std::pair<size_t, size_t>;

  plugin::Context context_;
  std::mutex mutex_;
  std::multimap<Key, std::weak_ptr<const std::byte>> weights_;
};

}  // namespace tenon::delegate

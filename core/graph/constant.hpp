// Constants, whose elements are fetched only when somebody needs them.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "core/base/tensor.hpp"

namespace tenon {

/// Up to this size a constant stays in memory once read, and is folded at once.
inline constexpr size_t kSmallConstantBytes = 4096;

/// A constant's bytes as its file holds them.
struct StoredBytes {
  std::string encoding;
  std::span<const std::byte> bytes;
  /// Gives their pages back to the system; they can still be read again.
  std::function<void()> release_pages;
  /// Whether the constant is a matrix, and the bytes are those of its transpose.
  bool transposed = false;
};

class Constant {
 public:
  explicit Constant(Tensor elements);
  /// `fetch` decodes or computes the elements into a tensor that refers to no file. `depth` counts
  /// the deferred constants that it goes through, and `work` is what folding them all takes.
  Constant(DType dtype, Ints dims, std::function<Tensor()> fetch,
           std::optional<StoredBytes> stored = std::nullopt, int depth = 0, double work = 0);

  DType dtype() const { return dtype_; }
  const Ints& dims() const { return dims_; }
  int64_t size() const { return element_count(dims_); }
  size_t bytes() const { return byte_count(dtype_, size()); }
  bool is_small() const { return bytes() <= kSmallConstantBytes; }
  const std::optional<StoredBytes>& stored() const { return stored_; }
  int depth() const { return depth_; }
  double work() const { return work_; }

  /// The elements, on the host and not to be written. A large constant is fetched anew each time.
  Tensor load() const;

 private:
  DType dtype_;
  Ints dims_;
  std::optional<Tensor> elements_;
  std::function<Tensor()> fetch_;
  std::optional<StoredBytes> stored_;
  int depth_ = 0;
  double work_ = 0;
};

using ConstantPtr = std::shared_ptr<const Constant>;

}  // namespace tenon

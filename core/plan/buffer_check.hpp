// `runtime.check_buffers`: one step works on poisoned copies of its tensors, between guard bytes.
#pragma once

#include <string>
#include <vector>

#include "core/plan/workspace.hpp"

namespace tenon {

class BufferCheck {
 public:
  /// `memory` is null for the host's.
  BufferCheck(Workspace& workspace, Backend* memory) : workspace_(workspace), memory_(memory) {}
  BufferCheck(const BufferCheck&) = delete;
  BufferCheck& operator=(const BufferCheck&) = delete;
  ~BufferCheck();

  // Each returns the stand-in to use instead of the tensor.
  tenon_tensor input(const Tensor& tensor, const std::string& name);
  tenon_tensor output(const Tensor& tensor, const std::string& name);
  tenon_tensor scratch(int64_t bytes);

  /// Waits for the work and moves the results to the real outputs. Throws if a guard or an input
  /// has changed, or if poison is left in an output.
  void finish();

 private:
  enum class Role { kInput, kOutput, kScratch };

  struct StandIn {
    Role role;
    std::string label;
    Tensor real;
    /// The bytes of the guards and the elements: as they were at first, and where the step has
    /// them.
    Tensor before;
    Tensor live;
    size_t offset;
  };

  tenon_tensor add(Role role, const Tensor& real, std::string label);
  void check_unchanged(const StandIn& stand_in, const Tensor& after) const;

  Workspace& workspace_;
  Backend* memory_;
  std::vector<StandIn> stand_ins_;
};

}  // namespace tenon

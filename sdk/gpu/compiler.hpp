// Turns a partition into a schedule: its kernels, its weights and a lowering for each fused node.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gpu/kernel.hpp"
#include "gpu/operator.hpp"
#include "gpu/schedule.hpp"
#include "gpu/tensor.hpp"

namespace tenon::gpu {

class Compiler {
 public:
  static Schedule compile(const plugin::Partition& partition, Device& device);

  Device& device() const { return device_; }

  /// Whether the device has matrix units whose elements lie in lanes as glsl/lanes.glsl says.
  bool knows_lanes();

  /// Declares a kernel. Equal specs share a pipeline, and all are built together at the end.
  KernelId kernel(KernelSpec spec);

  bool is_halved(Operand operand) const { return operand && schedule_.halved[operand.index()]; }
  /// Buffers for an operand that may be stored as float16.
  BufferSpec reads(std::string name, Operand operand, std::string type = "float") const;
  BufferSpec writes(std::string name, Operand operand, std::string type = "float") const;

  /// Uploads packed weights, and returns them as a vector of cells.
  Tensor upload(std::span<const std::byte> bytes, DType dtype = DType::kFloat32);
  /// The same for the elements of a float32 constant, in the form in which it is stored.
  Tensor upload(std::span<const float> elements, Operand constant);
  /// Says that one use of a constant by the current nodes has been packed or built into a kernel.
  /// Any other constant input is uploaded as it is, and is a tensor like the rest at bind.
  void consume(Operand constant) { consumed_.push_back(constant); }

  std::vector<Node> readers(Operand operand) const;
  /// The one node that reads an operand, if nothing else needs it and that node is still free.
  std::optional<Node> sole_reader(Operand operand) const;
  /// Makes a later node the current lowering's job. That then runs in the last node's turn.
  void absorb(Node node);

 private:
  Compiler(const plugin::Partition& partition, Device& device);

  Schedule::Entry compile_node(size_t index);
  Tensor upload_cells(Operand constant);
  void declare_transfers();
  void build_pipelines();

  const plugin::Partition& partition_;
  Device& device_;
  Schedule schedule_;
  std::map<std::string, KernelId> kernel_of_source_;
  std::vector<std::vector<size_t>> readers_;  // by operand
  std::vector<size_t> writers_;               // by a node's first output
  std::vector<bool> taken_;                   // by node
  std::vector<size_t> members_;               // the nodes of the entry that is being compiled
  std::vector<Operand> consumed_;
  uint64_t constant_bytes_left_ = 0;
  std::optional<bool> knows_lanes_;
  Region free_weights_;
  std::unique_ptr<Queue> uploads_;
};

}  // namespace tenon::gpu

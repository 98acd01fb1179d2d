// The short way to a backend in host memory: one function for each operator.
//
//   void relu(const Call& call) { ... call.input(0) ... call.output() ... }
//
//   struct MyBackend : KernelBackend {
//     static constexpr const char* kName = "mine";
//     MyBackend(Context context, const Settings&) : KernelBackend(context) { add("Relu", relu); }
//   };
//
// It claims nodes, keeps the weights, lays out the tensors between kernels, times them, and turns
// exceptions into errors. Kernels may run on many threads at once, one for each session.
#pragma once

#include <algorithm>
#include <map>

#include "tenon/plugin.hpp"
#include "tenon/plugin/kernel_program.hpp"

namespace tenon::plugin {

/// The nodes that a kernel can compute.
struct Accepts {
  /// Every input and output must have one of these types, shape operands aside. Empty allows all.
  std::vector<DType> types = {DType::kFloat32};
  /// Optional: a reason to decline a node all the same, for its attributes or ranks.
  std::function<Refusal(Node)> check = nullptr;
};

class KernelBackend : public Backend {
 public:
  explicit KernelBackend(Context context, Device device = {"host"})
      : context_(context), device_(std::move(device)) {}

  std::vector<Device> devices() const override { return {device_}; }

  Refusal claim(Node node) const override {
    std::string reason;
    return find_kernel(node, reason) != nullptr ? Refusal() : reason;
  }

  std::unique_ptr<Program> compile(const Partition& partition) override {
    std::vector<Kernel> kernels;
    for (const Node node : partition.nodes()) {
      std::string reason;
      const Kernel* kernel = find_kernel(node, reason);
      kernels.push_back(kernel != nullptr ? *kernel : throw Error(TENON_ERROR_UNSUPPORTED, reason));
    }
    return std::make_unique<detail::KernelProgram>(context_, partition, std::move(kernels));
  }

 protected:
  /// `op` is a standard operator, or "domain::Name". Of several kernels for one operator, the first
  /// that accepts a node runs it. A kernel is not called when all its outputs are empty.
  void add(const std::string& op, Kernel kernel, Accepts accepts = {}) {
    entries_[op].push_back({std::move(kernel), std::move(accepts)});
  }

 private:
  struct Entry {
    Kernel kernel;
    Accepts accepts;
  };

  static Refusal refusal(Node node, const Accepts& accepts) {
    std::vector<Operand> operands;
    for (size_t index = 0; index < node.input_count(); ++index) {
      if (node.input(index) && !node.is_shape_operand(index)) {
        operands.push_back(node.input(index));
      }
    }
    for (size_t index = 0; index < node.output_count(); ++index) {
      operands.push_back(node.output(index));
    }
    const std::vector<DType>& types = accepts.types;
    for (const Operand operand : operands) {
      if (!types.empty() && std::find(types.begin(), types.end(), operand.dtype()) == types.end()) {
        return "its kernel does not take " + std::string(name_of(operand.dtype()));
      }
    }
    return accepts.check ? accepts.check(node) : Refusal();
  }

  const Kernel* find_kernel(Node node, std::string& reason) const {
    const std::string prefix = node.domain().empty() ? "" : std::string(node.domain()) + "::";
    const auto found = entries_.find(prefix + std::string(node.op()));
    if (found == entries_.end()) {
      reason = "it has no kernel for " + std::string(node.op());
      return nullptr;
    }
    for (const Entry& entry : found->second) {
      const Refusal refused = refusal(node, entry.accepts);
      if (!refused) {
        return &entry.kernel;
      }
      reason = *refused;
    }
    return nullptr;
  }

  Context context_;
  Device device_;
  std::map<std::string, std::vector<Entry>> entries_;
};

}  // namespace tenon::plugin

// Runs a partition as a list of kernels, for KernelBackend. Plugin authors need not read this.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstring>
#include <functional>
#include <vector>

#include "tenon/plugin/arena.hpp"
#include "tenon/plugin/call.hpp"

namespace tenon::plugin {

using Kernel = std::function<void(const Call&)>;

namespace detail {

/// What stays the same at every shape.
struct KernelList {
  static constexpr size_t kNeverReleased = SIZE_MAX;

  Partition partition;
  /// By node.
  std::vector<Kernel> kernels;
  // By operand. Only what lies in scratch memory has a last node.
  std::vector<HostMemory> constants = {};
  std::vector<size_t> last_nodes = {};
};

class KernelBinding : public Binding {
 public:
  KernelBinding(const KernelList& list, const Shapes& shapes)
      : list_(list), places_(list.partition.operands().size()) {
    for (const Operand operand : list.partition.operands()) {
      remember(operand, shapes[operand]);
    }
    lay_out_scratch();
  }

  uint64_t scratch_bytes() const override { return arena_.bytes(); }

  tenon_fence run(const Run& run) override {
    point_at_memory(run);
    const Clock::time_point start = run.profiling() ? Clock::now() : Clock::time_point();
    const auto elapsed_ns = [&]() -> uint64_t {
      return run.profiling() ? std::chrono::nanoseconds(Clock::now() - start).count() : 0;
    };
    for (size_t index = 0; index < list_.kernels.size(); ++index) {
      run.throw_if_cancelled();
      const uint64_t before = elapsed_ns();
      run_node(index, run);
      if (run.profiling()) {
        run.record(index, list_.partition.nodes()[index].raw()->op, before, elapsed_ns() - before,
                   0);
      }
    }
    return 0;
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Place {
    std::vector<int64_t> dims;
    /// Of an operand that decides a shape.
    std::vector<std::byte> elements;
    uint64_t offset = 0;
    TensorView view;
  };

  bool in_scratch(Operand operand) const {
    return list_.last_nodes[operand.index()] != KernelList::kNeverReleased;
  }

  void remember(Operand operand, const TensorView& bound) {
    Place& place = places_[operand.index()];
    place.dims.assign(bound.dims().begin(), bound.dims().end());
    void* data = list_.constants[operand.index()].get();
    if (data == nullptr && bound.data() != nullptr) {
      const auto* first = static_cast<const std::byte*>(bound.data());
      place.elements.assign(first, first + bound.bytes());
      data = place.elements.data();
    }
    place.view = {operand.dtype(), place.dims, data};
  }

  void lay_out_scratch() {
    const std::vector<Node>& nodes = list_.partition.nodes();
    std::vector<std::vector<uint64_t>> released_after(nodes.size());
    for (size_t index = 0; index < nodes.size(); ++index) {
      for (size_t output = 0; output < nodes[index].output_count(); ++output) {
        const Operand operand = nodes[index].output(output);
        if (in_scratch(operand)) {
          Place& place = places_[operand.index()];
          place.offset = arena_.allocate(place.view.bytes());
          released_after[list_.last_nodes[operand.index()]].push_back(place.offset);
        }
      }
      for (const uint64_t offset : released_after[index]) {
        arena_.release(offset);
      }
    }
  }

  void point_at_memory(const Run& run) {
    const Partition& partition = list_.partition;
    for (const Operand operand : partition.operands()) {
      if (in_scratch(operand)) {
        Place& place = places_[operand.index()];
        void* data = static_cast<std::byte*>(run.scratch().data()) + place.offset;
        place.view = {operand.dtype(), place.dims, data};
      }
    }
    for (size_t index = 0; index < partition.inputs().size(); ++index) {
      places_[partition.inputs()[index].index()].view = run.input(index);
    }
    for (size_t index = 0; index < partition.outputs().size(); ++index) {
      places_[partition.outputs()[index].index()].view = run.output(index);
    }
  }

  void run_node(size_t index, const Run& run) {
    const Node node = list_.partition.nodes()[index];
    const auto tensor_of = [this](Operand operand) {
      return operand ? places_[operand.index()].view.raw() : tenon_tensor{};
    };
    arguments_.clear();
    for (size_t input = 0; input < node.input_count(); ++input) {
      arguments_.push_back(tensor_of(node.input(input)));
    }
    bool has_work = node.is_data_dependent();
    for (size_t output = 0; output < node.output_count(); ++output) {
      arguments_.push_back(tensor_of(node.output(output)));
      has_work = has_work || TensorView(arguments_.back()).size() > 0;
    }
    if (!has_work) {
      return;
    }
    try {
      list_.kernels[index]({node, arguments_.data(), &arguments_[node.input_count()], &run});
    } catch (const Error& error) {
      throw Error(error.code(), "node '" + std::string(node.name()) + "' (" +
                                    std::string(node.op()) + "): " + error.what());
    }
  }

  const KernelList& list_;
  std::vector<Place> places_;
  ArenaPlanner arena_;
  /// One node's inputs, then its outputs.
  std::vector<tenon_tensor> arguments_;
};

class KernelProgram : public Program {
 public:
  KernelProgram(Context context, const Partition& partition, std::vector<Kernel> kernels)
      : list_{partition, std::move(kernels)} {
    for (const Operand operand : partition.operands()) {
      list_.constants.push_back(operand.is_constant() ? copy_of(context, operand) : HostMemory());
    }
    find_lifetimes();
  }

  std::unique_ptr<Binding> bind(const Shapes& shapes, Stream* /*stream*/) const override {
    return std::make_unique<KernelBinding>(list_, shapes);
  }

 private:
  static HostMemory copy_of(Context context, Operand operand) {
    const OpenConstant constant(operand);
    HostMemory memory = context.allocate(std::max<size_t>(constant.bytes(), 1));
    std::copy_n(static_cast<const std::byte*>(constant.data()), constant.bytes(), memory.get());
    return memory;
  }

  void find_lifetimes() {
    const Partition& partition = list_.partition;
    std::vector<size_t>& last_nodes = list_.last_nodes;
    last_nodes.assign(partition.operands().size(), KernelList::kNeverReleased);
    for (size_t index = 0; index < partition.nodes().size(); ++index) {
      const Node node = partition.nodes()[index];
      for (size_t input = 0; input < node.input_count(); ++input) {
        const Operand operand = node.input(input);
        if (operand && last_nodes[operand.index()] != KernelList::kNeverReleased) {
          last_nodes[operand.index()] = index;
        }
      }
      for (size_t output = 0; output < node.output_count(); ++output) {
        last_nodes[node.output(output).index()] = index;
      }
    }
    for (const Operand output : partition.outputs()) {
      last_nodes[output.index()] = KernelList::kNeverReleased;
    }
  }

  KernelList list_;
};

}  // namespace detail
}  // namespace tenon::plugin

#include "webnn/program.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "webnn/translation.hpp"

namespace tenon::delegate {
namespace {

/// Below this, a driver's own copy of a weight is not worth avoiding.
constexpr size_t kLeastLentBytes = 64 << 10;

/// Where one of the graph's inputs or outputs lies during a run.
struct Slot {
  enum class Kind { kTensor, kLimb, kWeight, kGuard };

  Kind kind;
  int64_t element_count = 0;
  /// Among the partition's inputs or outputs.
  size_t position = 0;
  size_t limb = 0;
  size_t limb_count = 0;
  const std::byte* weight = nullptr;
};

Slot slot_of(const Port& port, const std::vector<plugin::Operand>& tensors) {
  const auto found = std::find(tensors.begin(), tensors.end(), port.tensor);
  return {port.limb_count > 0 ? Slot::Kind::kLimb : Slot::Kind::kTensor,
          element_count(port.operand.shape), static_cast<size_t>(found - tensors.begin()),
          port.limb, port.limb_count};
}

/// How the outputs depend on an operand; later enumerators override earlier ones.
enum class Use { kNone, kOnlyInProducts, kOther };

std::vector<Use> find_uses(const Sketch& sketch, const Operands& outputs) {
  std::vector<Use> uses(sketch.entries().size(), Use::kNone);
  for (const Operand& output : outputs) {
    uses[output.id] = Use::kOther;
  }
  for (size_t id = uses.size(); id-- > 0;) {
    const Call* call = std::get_if<Call>(&sketch.entries()[id].source);
    if (call != nullptr && uses[id] != Use::kNone) {
      const bool is_product = call->op == "matmul" || call->op == "gemm";
      for (const Operand& input : call->inputs) {
        uses[input.id] = std::max(uses[input.id], is_product ? Use::kOnlyInProducts : Use::kOther);
      }
    }
  }
  return uses;
}

struct DelegatedProgram : plugin::Program {
  std::unique_ptr<plugin::Binding> bind(const plugin::Shapes& shapes,
                                        plugin::Stream* stream) const override;

  /// Held for the graphs of other shapes to find.
  std::vector<Elements> weights;
  /// Null when every output is empty.
  std::shared_ptr<const Graph> graph;
  std::vector<Slot> inputs;
  /// Two for each guard, and then the partition's.
  std::vector<Slot> outputs;
  std::vector<IndexGuard> guards;
};

/// Lays out a program's slots, and builds its graph.
class Assembler {
 public:
  Assembler(const plugin::Partition& partition, const Translation& translation,
            DelegatedProgram& program)
      : partition_(partition), translation_(translation), program_(program) {
    program.guards = translation.guards;
    for (const IndexGuard& guard : translation.guards) {
      results_.insert(results_.end(), {guard.least, guard.greatest});
      program.outputs.insert(program.outputs.end(), 2,
                             {Slot::Kind::kGuard, std::ssize(guard.sizes)});
    }
    for (const Port& port : translation.outputs) {
      if (element_count(port.operand.shape) > 0) {
        results_.push_back(port.operand);
        program.outputs.push_back(slot_of(port, partition.outputs()));
      }
    }
    uses_ = find_uses(translation.sketch, results_);
  }

  /// A driver packs the weights of a matrix product into a copy of its own. With `may_lend`, it
  /// does so for one graph only: later ones get such a weight as an input.
  void lay_out_inputs(bool may_lend) {
    auto port = translation_.inputs.begin();
    for (const auto& [operand, source] : translation_.sketch.entries()) {
      if (uses_[operand.id] == Use::kNone) {
        continue;
      }
      if (std::holds_alternative<Sketch::Input>(source)) {
        port = std::find_if(port, translation_.inputs.end(),
                            [id = operand.id](const Port& one) { return one.operand.id == id; });
        add_input(operand, slot_of(*port, partition_.inputs()));
      } else if (const Elements* weight = std::get_if<Elements>(&source)) {
        const bool is_held_elsewhere = weight->use_count() > 1;
        if (may_lend && is_held_elsewhere && uses_[operand.id] == Use::kOnlyInProducts &&
            byte_count(operand.dtype, element_count(operand.shape)) >= kLeastLentBytes) {
          add_input(operand, {.kind = Slot::Kind::kWeight, .weight = weight->get()});
        }
        program_.weights.push_back(*weight);
      }
    }
  }

  std::unique_ptr<Graph> build(const Driver& driver) const {
    const std::unique_ptr<GraphBuilder> builder = driver.create_builder();
    auto next_input = input_ids_.begin();
    for (const auto& [operand, source] : translation_.sketch.entries()) {
      if (uses_[operand.id] == Use::kNone) {
        continue;
      }
      if (next_input != input_ids_.end() && *next_input == operand.id) {
        builder->input(operand);
        ++next_input;
      } else if (const Elements* weight = std::get_if<Elements>(&source)) {
        builder->constant(operand, *weight);
      } else {
        builder->call(std::get<Call>(source));
      }
    }
    return builder->build(results_);
  }

 private:
  void add_input(const Operand& operand, const Slot& slot) {
    input_ids_.push_back(operand.id);
    program_.inputs.push_back(slot);
  }

  const plugin::Partition& partition_;
  const Translation& translation_;
  DelegatedProgram& program_;
  Operands results_;
  std::vector<Use> uses_;
  std::vector<size_t> input_ids_;
};

class DelegatedBinding : public plugin::Binding {
 public:
  explicit DelegatedBinding(const DelegatedProgram& program)
      : program_(program), inputs_(program.inputs.size()), outputs_(program.outputs.size()) {}

  uint64_t scratch_bytes() const override {
    return (staged_elements(program_.inputs) + staged_elements(program_.outputs)) * sizeof(float);
  }

  tenon_fence run(const plugin::Run& run) override {
    run.throw_if_cancelled();
    if (!program_.graph) {
      return 0;
    }
    staging_ = static_cast<float*>(run.scratch().data());
    for (size_t index = 0; index < inputs_.size(); ++index) {
      inputs_[index] = prepare_input(run, program_.inputs[index]);
    }
    for (size_t index = 0; index < outputs_.size(); ++index) {
      const Slot& slot = program_.outputs[index];
      outputs_[index] = is_staged(slot) ? stage(slot) : run.output(slot.position).data();
    }
    program_.graph->dispatch(inputs_, outputs_);
    check_guards();
    for (size_t index = 0; index < outputs_.size(); ++index) {
      const Slot& slot = program_.outputs[index];
      if (slot.kind == Slot::Kind::kLimb) {
        join_limb(slot, static_cast<const float*>(outputs_[index]), run.output(slot.position));
      }
    }
    return 0;
  }

 private:
  static bool is_staged(const Slot& slot) {
    return slot.kind == Slot::Kind::kLimb || slot.kind == Slot::Kind::kGuard;
  }

  static uint64_t staged_elements(const std::vector<Slot>& slots) {
    uint64_t count = 0;
    for (const Slot& slot : slots) {
      count += is_staged(slot) ? slot.element_count : 0;
    }
    return count;
  }

  static void join_limb(const Slot& slot, const float* limb, const TensorView& tensor) {
    for (int64_t index = 0; index < slot.element_count; ++index) {
      const uint64_t lower = slot.limb > 0 ? read_bits(tensor.dtype(), tensor.data(), index) : 0;
      write_bits(tensor.dtype(), tensor.data(), index,
                 lower + share_of_limb(limb[index], slot.limb));
    }
  }

  float* stage(const Slot& slot) { return std::exchange(staging_, staging_ + slot.element_count); }

  const void* prepare_input(const plugin::Run& run, const Slot& slot) {
    if (slot.kind == Slot::Kind::kWeight) {
      return slot.weight;
    }
    const TensorView tensor = run.input(slot.position);
    if (slot.kind == Slot::Kind::kTensor) {
      return tensor.data();
    }
    float* limb = stage(slot);
    for (int64_t index = 0; index < slot.element_count; ++index) {
      limb[index] = limb_of(read_element<int64_t>(tensor.dtype(), tensor.data(), index), slot.limb,
                            slot.limb_count);
    }
    return limb;
  }

  void check_guards() const {
    for (size_t output = 0; output < 2 * program_.guards.size(); ++output) {
      const IndexGuard& guard = program_.guards[output / 2];
      const auto* extremes = static_cast<const float*>(outputs_[output]);
      for (size_t column = 0; column < guard.sizes.size(); ++column) {
        check_index(guard.node, numeric_cast<int64_t>(extremes[column]), guard.sizes[column]);
      }
    }
  }

  const DelegatedProgram& program_;
  std::vector<const void*> inputs_;
  std::vector<void*> outputs_;
  /// The free part of the run's scratch memory.
  float* staging_ = nullptr;
};

std::unique_ptr<plugin::Binding> DelegatedProgram::bind(const plugin::Shapes& /*shapes*/,
                                                        plugin::Stream* /*stream*/) const {
  return std::make_unique<DelegatedBinding>(*this);
}

std::unique_ptr<Graph> restore_or_build(const plugin::Partition& partition, const Driver& driver,
                                        const Assembler& assembler, plugin::Context context) {
  const DeviceInfo device = driver.device();
  const std::string key = fmt::format("webnn/{}/{}/{}/{}", TENON_WEBNN_VERSION, device.name,
                                      name_of(device.precision), partition.fingerprint());
  if (const std::optional<std::vector<std::byte>> saved = context.cache_load(key)) {
    if (std::unique_ptr<Graph> graph = driver.restore(*saved)) {
      context.log(TENON_LOG_INFO, "webnn: restored a graph from the cache");
      return graph;
    }
  }
  std::unique_ptr<Graph> graph = assembler.build(driver);
  if (const std::vector<std::byte> saved = graph->save(); !saved.empty()) {
    context.cache_store(key, saved);
  }
  return graph;
}

}  // namespace

void LiveGraphs::add(const std::shared_ptr<const Graph>& graph) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(graphs_, [](const std::weak_ptr<const Graph>& old) { return old.expired(); });
  graphs_.push_back(graph);
}

void LiveGraphs::trim() {
  const std::scoped_lock lock(mutex_);
  for (const std::weak_ptr<const Graph>& entry : graphs_) {
    if (const std::shared_ptr<const Graph> graph = entry.lock()) {
      graph->trim();
    }
  }
}

std::unique_ptr<plugin::Program> compile_partition(const plugin::Partition& partition,
                                                   const Driver& driver, WeightPool& weights,
                                                   LiveGraphs& graphs, plugin::Context context,
                                                   bool use_cache) {
  weights.sweep();
  Translation translation(driver, &weights);
  for (const plugin::Node node : partition.nodes()) {
    translation.add_node(node);
  }
  for (const plugin::Operand output : partition.outputs()) {
    translation.add_output(output);
  }

  auto program = std::make_unique<DelegatedProgram>();
  Assembler assembler(partition, translation, *program);
  // A saved graph must not depend on which others happen to be alive.
  assembler.lay_out_inputs(driver.device().reads_host_memory && !use_cache);
  if (!program->outputs.empty()) {
    program->graph = use_cache ? restore_or_build(partition, driver, assembler, context)
                               : assembler.build(driver);
    graphs.add(program->graph);
  }
  return program;
}

}  // namespace tenon::delegate

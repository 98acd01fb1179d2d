#include "cpu/engine/compiler.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/engine/tensor.hpp"

namespace tenon::cpu {
namespace {

int64_t bytes_of(Operand constant) {
  return byte_count(constant.dtype(), element_count(constant.dims()));
}

int64_t constant_bytes(const plugin::Partition& partition) {
  int64_t bytes = 0;
  for (const Operand operand : partition.operands()) {
    bytes += operand.is_constant() ? round_up(bytes_of(operand), 64) : 0;
  }
  return bytes;
}

}  // namespace

bool may_list(Operand weights, int64_t count) {
  constexpr int64_t kShortList = 1 << 16;
  return count <= kShortList || (weights.is_constant() && count <= element_count(weights.dims()));
}

Compiler::Compiler(const plugin::Partition& partition, const Machine& machine,
                   plugin::Context context)
    : partition_(partition),
      machine_(machine),
      memory_(context, machine.pool, constant_bytes(partition)),
      readers_(partition.operands().size()),
      taken_(partition.nodes().size()) {
  schedule_.nodes = partition.nodes();
  schedule_.inputs = partition.inputs();
  schedule_.operands.resize(partition.operands().size());
  for (size_t index = 0; index < partition.outputs().size(); ++index) {
    schedule_.operands[partition.outputs()[index].index()].output_index = static_cast<int>(index);
  }
  for (size_t index = 0; index < partition.nodes().size(); ++index) {
    const Node node = partition.nodes()[index];
    schedule_.operands[node.output().index()].writer = static_cast<int>(index);
    for (size_t slot = 0; slot < node.input_count(); ++slot) {
      if (const Operand input = node.input(slot)) {
        readers_[input.index()].push_back(index);
      }
    }
  }
}

Schedule Compiler::compile(const plugin::Partition& partition, const Machine& machine,
                           plugin::Context context) {
  Compiler compiler(partition, machine, context);
  std::vector<Schedule::Entry> by_turn(partition.nodes().size());
  for (size_t index = 0; index < by_turn.size(); ++index) {
    if (!compiler.taken_[index]) {
      Schedule::Entry entry = compiler.compile_node(index);
      by_turn[*std::max_element(compiler.members_.begin(), compiler.members_.end())] =
          std::move(entry);
    }
  }

  Schedule& schedule = compiler.schedule_;
  for (Schedule::Entry& entry : by_turn) {
    if (entry.kernel) {
      for (const Operand input : entry.inputs) {
        schedule.operands[input.index()].last_reader = static_cast<int>(schedule.entries.size());
      }
      schedule.entries.push_back(std::move(entry));
    }
  }
  schedule.weights = compiler.memory_.take_blocks();
  context.log(TENON_LOG_DEBUG,
              "cpu: packed " + std::to_string(compiler.memory_.allocated_bytes()) + " bytes");
  return std::move(schedule);
}

Schedule::Entry Compiler::compile_node(size_t index) {
  const Node first = partition_.nodes()[index];
  members_ = {index};
  consumed_.clear();
  taken_[index] = true;
  Schedule::Entry entry{find_operator(first)->compile(*this, first), index};
  entry.data_dependent = first.is_data_dependent();

  for (const size_t member : members_) {
    const Node node = partition_.nodes()[member];
    for (size_t slot = 0; slot < node.input_count(); ++slot) {
      const Operand input = node.input(slot);
      if (input && std::erase(entry.outputs, input) == 0) {
        entry.inputs.push_back(input);
      }
    }
    for (size_t slot = 0; slot < node.output_count(); ++slot) {
      if (const Operand output = node.output(slot)) {
        entry.outputs.push_back(output);
      }
    }
  }
  // One constant may fill two slots of a node, and be consumed in only one of them.
  for (const Operand constant : consumed_) {
    const auto use = std::find(entry.inputs.begin(), entry.inputs.end(), constant);
    if (use != entry.inputs.end()) {
      entry.inputs.erase(use);
    }
  }
  for (const Operand input : entry.inputs) {
    if (input.is_constant()) {
      keep_constant(input);
    }
  }
  return entry;
}

void Compiler::keep_constant(Operand constant) {
  std::byte*& copy = schedule_.operands[constant.index()].constant;
  if (copy != nullptr) {
    return;
  }
  const int64_t bytes = bytes_of(constant);
  copy = memory_.allocate(bytes);
  for (int64_t done = 0; done < bytes;) {
    const MappedConstant source(constant);
    const auto* from = static_cast<const std::byte*>(source.view().data());
    const int64_t slice =
        source.is_in_file() ? std::min(MappedConstant::kSliceBytes, bytes - done) : bytes;
    machine_.pool.parallel(slice, 1, [&](int64_t begin, int64_t end, int /*worker*/) {
      std::memcpy(copy + done + begin, from + done + begin, end - begin);
    });
    done += slice;
  }
}

std::optional<Node> Compiler::sole_reader(Operand operand) const {
  const std::vector<size_t>& readers = readers_[operand.index()];
  if (readers.size() != 1 || taken_[readers.front()] ||
      schedule_.operands[operand.index()].output_index >= 0) {
    return std::nullopt;
  }
  return partition_.nodes()[readers.front()];
}

std::optional<Node> Compiler::pending_writer(Operand operand) const {
  const int writer = schedule_.operands[operand.index()].writer;
  const bool is_pending =
      writer >= 0 && (static_cast<size_t>(writer) == members_.front() || !taken_[writer]);
  return is_pending && sole_reader(operand) ? std::optional(partition_.nodes()[writer])
                                            : std::nullopt;
}

void Compiler::absorb(Node node) {
  const int index = schedule_.operands[node.output().index()].writer;
  taken_[index] = true;
  members_.push_back(index);
}

}  // namespace tenon::cpu

// A backend for an accelerator with the limits of a typical NPU. It compiles whole partitions, for
// fixed shapes only; keeps the results in the host's cache; has its own memory; computes in
// float16; and takes integers only as a quantised product, seen whole.
#include <cstring>
#include <map>

#include "npu.hpp"
#include "tenon/plugin.hpp"
#include "tenon/plugin/arena.hpp"

namespace {

using namespace tenon;
using namespace tenon::plugin;

/// What a device buffer's handle points to. The host never looks inside.
using DeviceBuffer = std::vector<std::byte>;
using Instructions = std::vector<npu::Instruction>;

const std::map<std::string_view, npu::Opcode> kOpcodes{
    {"Add", npu::Opcode::kAdd},
    {"Mul", npu::Opcode::kMultiply},
    {"Relu", npu::Opcode::kRelu},
    {"MatMul", npu::Opcode::kProduct},
};

std::byte* address_of(const TensorView& tensor) {
  return static_cast<DeviceBuffer*>(tensor.raw().buffer)->data() + tensor.raw().offset;
}

npu::Reference reference_to(Operand operand) {
  return {static_cast<int64_t>(operand.index()), element_count(operand.dims())};
}

double scalar_of(Operand constant) {
  const OpenConstant open(constant);
  return read_element<double>(open.dtype(), open.data(), 0);
}

/// The integers on one side of a conversion, with its scale and zero point.
npu::Reference quantised(Node conversion, Operand integers) {
  npu::Reference reference = reference_to(integers);
  reference.is_signed = integers.dtype() == DType::kInt8 ? 1 : 0;
  reference.scale = scalar_of(conversion.input(1));
  if (conversion.input(2)) {
    reference.zero_point = static_cast<int64_t>(scalar_of(conversion.input(2)));
  }
  return reference;
}

/// Every size is known here. Conversions make no instruction: they retarget their product's.
Instructions translate(const Partition& partition) {
  Instructions instructions;
  std::map<size_t, npu::Reference> dequantised;
  std::map<size_t, size_t> instruction_of;
  const auto argument = [&dequantised](Operand operand) {
    const auto found = dequantised.find(operand.index());
    return found != dequantised.end() ? found->second : reference_to(operand);
  };
  for (const Node node : partition.nodes()) {
    if (node.is("DequantizeLinear")) {
      dequantised[node.output().index()] = quantised(node, node.input(0));
    } else if (node.is("QuantizeLinear")) {
      npu::Instruction& product = instructions[instruction_of.at(node.input(0).index())];
      product.opcode = npu::Opcode::kIntegerProduct;
      product.result = quantised(node, node.output());
    } else {
      const Operand last = node.input(node.input_count() - 1);
      instruction_of[node.output().index()] = instructions.size();
      instructions.push_back({kOpcodes.at(node.op()), reference_to(node.output()),
                              argument(node.input(0)), argument(last),
                              node.is("MatMul") ? last.dim(1) : 1});
    }
  }
  return instructions;
}

struct Compiled : Program {
  Compiled(Partition compiled, Instructions list)
      : partition(std::move(compiled)), instructions(std::move(list)) {
    for (const Operand operand : partition.operands()) {
      DeviceBuffer& weight = weights.emplace_back();
      if (operand.is_constant()) {
        const OpenConstant constant(operand);
        const auto* first = static_cast<const std::byte*>(constant.data());
        weight.assign(first, first + constant.bytes());
      }
    }
  }

  std::unique_ptr<Binding> bind(const Shapes& shapes, Stream* stream) const override;

  Partition partition;
  Instructions instructions;
  /// By operand.
  std::vector<DeviceBuffer> weights;
};

class Bound : public Binding {
 public:
  explicit Bound(const Compiled& program) : program_(program), tensors_(program.weights.size()) {
    for (const npu::Instruction& instruction : program.instructions) {
      offsets_.push_back(arena_.allocate(instruction.result.count * sizeof(float)));
    }
    for (size_t index = 0; index < tensors_.size(); ++index) {
      tensors_[index] = const_cast<std::byte*>(program.weights[index].data());
    }
  }

  uint64_t scratch_bytes() const override { return arena_.bytes(); }

  tenon_fence run(const Run& run) override {
    const Partition& partition = program_.partition;
    for (size_t index = 0; index < offsets_.size(); ++index) {
      const int64_t result = program_.instructions[index].result.tensor;
      tensors_[result] = address_of(run.scratch()) + offsets_[index];
    }
    for (size_t index = 0; index < partition.inputs().size(); ++index) {
      tensors_[partition.inputs()[index].index()] = address_of(run.input(index));
    }
    for (size_t index = 0; index < partition.outputs().size(); ++index) {
      tensors_[partition.outputs()[index].index()] = address_of(run.output(index));
    }
    for (const npu::Instruction& instruction : program_.instructions) {
      npu::Engine(tensors_).execute(instruction);
    }
    return 0;
  }

 private:
  const Compiled& program_;
  ArenaPlanner arena_;
  std::vector<uint64_t> offsets_;
  std::vector<std::byte*> tensors_;
};

std::unique_ptr<Binding> Compiled::bind(const Shapes& /*shapes*/, Stream* /*stream*/) const {
  return std::make_unique<Bound>(*this);
}

/// Whether repeating the input from its start is the same as broadcasting it.
bool repeats_into(Operand input, Operand output) {
  return input.rank() >= 0 && input.rank() <= output.rank() &&
         std::equal(input.dims().rbegin(), input.dims().rend(), output.dims().rbegin());
}

bool is_per_tensor_8_bit(Node conversion) {
  const Operand integers =
      conversion.is("QuantizeLinear") ? conversion.output() : conversion.input(0);
  return bits_of(integers.dtype()) == 8 && is_integer(integers.dtype()) &&
         element_count(conversion.input(1).dims()) == 1;
}

class HalfNpu : public DeviceBackend {
 public:
  static constexpr const char* kName = "half_npu";
  static constexpr bool kFixedShapes = true;

  HalfNpu(Context context, const Settings& /*settings*/) : context_(context) {}

  /// `tenon conform` and `tenon diff` take their tolerances from this precision.
  std::vector<Device> devices() const override {
    return {{"simulated NPU", TENON_DEVICE_NPU, DType::kFloat16}};
  }

  Refusal claim(Node node) const override {
    if (!node.domain().empty() || !kOpcodes.contains(node.op())) {
      return "it has no such instruction";
    }
    if (node.output().dtype() != DType::kFloat32) {
      return "it takes float32 tensors only";
    }
    const Operand last = node.input(node.input_count() - 1);
    if (node.is("MatMul")) {
      return last.rank() == 2 ? Refusal() : "it multiplies by matrices only";
    }
    const bool fits =
        repeats_into(node.input(0), node.output()) && repeats_into(last, node.output());
    return fits ? Refusal() : "it broadcasts along leading axes only";
  }

  Refusal claim_group(const Partition& group) const override {
    const std::vector<Node>& nodes = group.nodes();
    if (nodes.size() != 4 || !nodes[2].is("MatMul") || !is_per_tensor_8_bit(nodes[0]) ||
        !is_per_tensor_8_bit(nodes[1]) || !is_per_tensor_8_bit(nodes[3])) {
      return "it takes only a product of 8-bit tensors that is quantised again";
    }
    return claim(nodes[2]);
  }

  std::unique_ptr<Program> compile(const Partition& partition) override {
    // The key also names the compiler's version, since the stored bytes depend on it.
    const std::string key = "half_npu/1/" + partition.fingerprint();
    Instructions instructions;
    if (const std::optional<std::vector<std::byte>> stored = context_.cache_load(key)) {
      instructions.resize(stored->size() / sizeof(npu::Instruction));
      std::memcpy(instructions.data(), stored->data(), std::span(instructions).size_bytes());
      context_.log(TENON_LOG_INFO, "half_npu: reused a compiled partition");
    } else {
      instructions = translate(partition);
      context_.cache_store(key, std::as_bytes(std::span(instructions)));
      context_.log(TENON_LOG_INFO, "half_npu: compiled a partition");
    }
    return std::make_unique<Compiled>(partition, std::move(instructions));
  }

  void* allocate(uint64_t bytes) override { return new DeviceBuffer(bytes); }
  void release(void* buffer) noexcept override { delete static_cast<DeviceBuffer*>(buffer); }

  void upload(Stream* /*stream*/, std::span<const std::byte> from, void* buffer,
              uint64_t offset) override {
    std::copy(from.begin(), from.end(), static_cast<DeviceBuffer*>(buffer)->data() + offset);
  }

  void download(Stream* /*stream*/, void* buffer, uint64_t offset,
                std::span<std::byte> to) override {
    std::copy_n(static_cast<DeviceBuffer*>(buffer)->data() + offset, to.size(), to.begin());
  }

 private:
  Context context_;
};

}  // namespace

TENON_PLUGIN("1.0", HalfNpu)

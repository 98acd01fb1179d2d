#include "core/plan/partition_view.hpp"

#include "sdk/support/bounds.hpp"

namespace tenon {
namespace {

// Far from 0 and from each other, so that careless arithmetic on an id gives no size and no id.
constexpr int64_t kFirstDimId = -(int64_t{1} << 28);
constexpr int64_t kDimIdSpacing = 65537;

int64_t typical_size(const Dim& dim, const std::map<std::string, int64_t>& hints) {
  if (dim.is_constant() || hints.empty()) {
    return dim.is_constant() ? dim.value() : kUnknownSize;
  }
  try {
    const Dim size = dim.substitute([&hints](const Dim& symbol) {
      const auto hint = hints.find(to_string(symbol));
      return hint != hints.end() ? hint->second : symbol;
    });
    return size.is_constant() && size.value() >= 0 ? size.value() : kUnknownSize;
  } catch (const Error&) {
    return kUnknownSize;  // hints that do not fit the model are only poor hints
  }
}

int32_t TENON_CALL constant_stored(const tenon_constant* constant, tenon_stored* stored) {
  if (!constant->source || !constant->source->stored()) {
    return 0;
  }
  const StoredBytes& bytes = *constant->source->stored();
  stored->encoding = bytes.encoding.c_str();
  stored->bytes = bytes.bytes.data();
  stored->byte_count = bytes.bytes.size();
  stored->transposed = bytes.transposed ? 1 : 0;
  const std::lock_guard lock(constant->mutex);
  ++constant->times_open;
  return 1;
}

tenon_error* TENON_CALL constant_open(const tenon_constant* constant, tenon_tensor* elements) {
  return guarded([&] {
    if (!constant->source) {
      fail(TENON_ERROR_INTERNAL, "a backend may read constants only while it claims or compiles");
    }
    const std::lock_guard lock(constant->mutex);
    if (!constant->elements.buffer()) {
      const LimitScope scope(*constant->limits);
      constant->elements = constant->source->load();
    }
    ++constant->times_open;
    *elements = constant->elements.view().raw();
  });
}

void TENON_CALL constant_close(const tenon_constant* constant) {
  const std::lock_guard lock(constant->mutex);
  if (--constant->times_open > 0) {
    return;
  }
  constant->elements.release();
  if (constant->source && constant->source->stored() && constant->source->stored()->release_pages) {
    constant->source->stored()->release_pages();
  }
}

}  // namespace

PartitionView::PartitionView(std::vector<const Node*> nodes, std::vector<const Value*> inputs,
                             std::vector<const Value*> outputs, Hints hints, FactOf fact_of)
    : nodes_(std::move(nodes)),
      inputs_(std::move(inputs)),
      outputs_(std::move(outputs)),
      hints_(std::move(hints)),
      fact_of_(std::move(fact_of)) {
  for (const Node* node : nodes_) {
    add_node(*node);
  }
  for (const Value* input : inputs_) {
    raw_inputs_.push_back(operand(input));
  }
  for (const Value* output : outputs_) {
    raw_outputs_.push_back(operand(output));
  }
  raw_ = {
      .size = sizeof(tenon_partition),
      .node_count = raw_nodes_.size(),
      .nodes = raw_nodes_.data(),
      .operand_count = raw_operands_.size(),
      .operands = raw_operands_.data(),
      .input_count = raw_inputs_.size(),
      .inputs = raw_inputs_.data(),
      .output_count = raw_outputs_.size(),
      .outputs = raw_outputs_.data(),
  };
}

const tenon_operand* PartitionView::operand(const Value* value) {
  if (value == nullptr) {
    return nullptr;
  }
  const tenon_operand*& known = operand_of_[value];
  if (known != nullptr) {
    return known;
  }
  OperandRecord& record = operand_records_.emplace_back();
  const Fact fact = fact_of_ ? fact_of_(*value) : Fact(*value);
  for (const Dim& dim : fact.type.shape.value_or(Shape())) {
    const int64_t next_id = kFirstDimId - kDimIdSpacing * std::ssize(dim_ids_);
    record.dims.push_back(dim.is_constant() ? dim.value()
                                            : dim_ids_.emplace(dim, next_id).first->second);
    record.typical_dims.push_back(typical_size(dim, hints_));
  }
  record.raw = {
      .size = sizeof(tenon_operand),
      .index = static_cast<uint32_t>(values_.size()),
      .name = value->name.c_str(),
      .dtype = static_cast<tenon_dtype>(fact.type.dtype),
      .rank = fact.type.shape ? static_cast<int32_t>(record.dims.size()) : TENON_UNKNOWN,
      .dims = record.dims.data(),
      .typical_dims = record.typical_dims.data(),
      .constant = fact.constant ? &constants_.emplace_back(fact.constant) : nullptr,
  };
  values_.push_back(value);
  raw_operands_.push_back(&record.raw);
  known = &record.raw;
  return known;
}

const tenon_attribute* PartitionView::attribute(const Attribute& attribute) {
  AttributeRecord& record = attribute_records_.emplace_back();
  const auto point_at = [&](const void* data, size_t count) {
    const auto type = static_cast<tenon_attribute_type>(attribute.value.index());
    record.raw = {sizeof(tenon_attribute), type, attribute.name.c_str(), data, count};
    return &record.raw;
  };
  const AttributeValue* value = &attribute.value;
  if (const auto* integer = std::get_if<int64_t>(value)) {
    return point_at(integer, 1);
  }
  if (const auto* real = std::get_if<float>(value)) {
    return point_at(real, 1);
  }
  if (const auto* integers = std::get_if<Ints>(value)) {
    return point_at(integers->data(), integers->size());
  }
  if (const auto* reals = std::get_if<Floats>(value)) {
    return point_at(reals->data(), reals->size());
  }
  if (const auto* tensor = std::get_if<Tensor>(value)) {
    record.tensor = tensor->view().raw();
    return point_at(&record.tensor, 1);
  }
  const auto* one_text = std::get_if<std::string>(value);
  for (const std::string& text :
       one_text != nullptr ? std::span(one_text, 1) : std::span(std::get<Strings>(*value))) {
    record.texts.push_back(text.c_str());
  }
  return point_at(record.texts.data(), record.texts.size());
}

void PartitionView::add_node(const Node& node) {
  NodeRecord& record = node_records_.emplace_back();
  const std::string& name = node.op->name;
  const size_t separator = name.rfind("::");
  record.domain = separator == std::string::npos ? "" : name.substr(0, separator);
  record.op = separator == std::string::npos ? name : name.substr(separator + 2);
  for (const Value* input : node.inputs) {
    record.inputs.push_back(operand(input));
  }
  for (const Value* output : node.outputs) {
    record.outputs.push_back(operand(output));
  }
  for (const Attribute& setting : node.attributes) {
    record.attributes.push_back(attribute(setting));
  }
  uint32_t shape_operands = 0;
  for (const size_t input : node.op->shape_operands) {
    shape_operands |= 1U << input;
  }
  record.raw = {
      .size = sizeof(tenon_node),
      .flags = node.op->has(kDataDependent) ? uint32_t{TENON_NODE_DATA_DEPENDENT} : 0,
      .name = node.name.c_str(),
      .domain = record.domain.c_str(),
      .op = record.op.c_str(),
      .input_count = record.inputs.size(),
      .inputs = record.inputs.data(),
      .output_count = record.outputs.size(),
      .outputs = record.outputs.data(),
      .attribute_count = record.attributes.size(),
      .attributes = record.attributes.data(),
      .shape_operands = shape_operands,
  };
  raw_nodes_.push_back(&record.raw);
}

Dim PartitionView::dim_of(int64_t size_or_id) const {
  for (const auto& [dim, id] : dim_ids_) {
    if (id == size_or_id) {
      return dim;
    }
  }
  return size_or_id >= 0 && size_or_id <= kMaxElements ? size_or_id : Dim::unknown();
}

void PartitionView::check_ids(std::span<const tenon_tensor> operands) const {
  Ints size_of_id(dim_ids_.size(), kUnknownSize);
  for (size_t index = 0; index < operands.size(); ++index) {
    if (raw_operands_[index]->constant != nullptr) {
      continue;
    }
    const Ints& ids = operand_records_[index].dims;
    const std::span sizes = TensorView(operands[index]).dims();
    for (size_t axis = 0; axis < std::min(ids.size(), sizes.size()); ++axis) {
      if (ids[axis] >= 0 || sizes[axis] == kUnknownSize) {
        continue;
      }
      int64_t& size = size_of_id[(kFirstDimId - ids[axis]) / kDimIdSpacing];
      if (size != kUnknownSize && size != sizes[axis]) {
        fail(TENON_ERROR_INVALID_ARGUMENT, "'{}' would have shape {}, but the model implies {}",
             values_[index]->name, to_string(sizes), to_string(values_[index]->type));
      }
      size = sizes[axis];
    }
  }
}

void PartitionView::drop_constants() {
  for (tenon_constant& constant : constants_) {
    constant.source.reset();
  }
}

void add_constant_calls(tenon_host& host) {
  host.constant_stored = constant_stored;
  host.constant_open = constant_open;
  host.constant_close = constant_close;
}

}  // namespace tenon

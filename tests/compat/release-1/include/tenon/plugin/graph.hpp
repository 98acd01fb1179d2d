// Views of the nodes and partitions that a backend is given. All are cheap to copy.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/plugin/host.hpp"

namespace tenon::plugin {

class Operand {
 public:
  /// Null stands for an optional input that is left out.
  Operand(const tenon_operand* raw = nullptr) : raw_(raw) {}

  explicit operator bool() const { return raw_ != nullptr; }
  bool operator==(const Operand&) const = default;

  /// Its place among the partition's operands.
  size_t index() const { return raw_->index; }
  std::string_view name() const { return raw_->name; }
  DType dtype() const { return static_cast<DType>(raw_->dtype); }
  /// May be TENON_UNKNOWN.
  int rank() const { return raw_->rank; }
  /// Sizes, or negative ids for unknown ones. Equal ids mean equal sizes.
  std::span<const int64_t> dims() const { return {raw_->dims, axis_count()}; }
  int64_t dim(int64_t axis) const { return raw_->dims[axis < 0 ? axis + raw_->rank : axis]; }
  std::span<const int64_t> typical_dims() const { return {raw_->typical_dims, axis_count()}; }
  bool is_constant() const { return raw_->constant != nullptr; }

  const tenon_operand* raw() const { return raw_; }

 private:
  size_t axis_count() const { return raw_->rank > 0 ? static_cast<size_t>(raw_->rank) : 0; }

  const tenon_operand* raw_;
};

/// A constant's elements, in memory while this object lives. For claim and compile only.
class OpenConstant : public TensorView {
 public:
  explicit OpenConstant(Operand operand)
      : TensorView(open(operand)), constant_(operand.raw()->constant) {}
  OpenConstant(const OpenConstant&) = delete;
  OpenConstant& operator=(const OpenConstant&) = delete;
  ~OpenConstant() { host->constant_close(constant_); }

 private:
  static tenon_tensor open(Operand operand) {
    if (!operand.is_constant()) {
      throw Error(TENON_ERROR_INTERNAL, "'" + std::string(operand.name()) + "' is no constant");
    }
    tenon_tensor elements{};
    check(host->constant_open(operand.raw()->constant, &elements));
    return elements;
  }

  const tenon_constant* constant_;
};

class Node {
 public:
  Node(const tenon_node* raw) : raw_(raw) {}

  std::string_view name() const { return raw_->name; }
  std::string_view domain() const { return raw_->domain; }
  std::string_view op() const { return raw_->op; }
  /// Whether it is this standard operator.
  bool is(std::string_view standard_op) const { return op() == standard_op && domain().empty(); }
  bool is_data_dependent() const { return (raw_->flags & TENON_NODE_DATA_DEPENDENT) != 0; }

  size_t input_count() const { return raw_->input_count; }
  size_t output_count() const { return raw_->output_count; }
  /// Null when it is left out, or past the end.
  Operand input(size_t index) const {
    return index < input_count() ? raw_->inputs[index] : nullptr;
  }
  Operand output(size_t index = 0) const {
    return index < output_count() ? raw_->outputs[index] : nullptr;
  }

  /// Whether the input's elements decide a shape, as with Reshape's second.
  bool is_shape_operand(size_t index) const {
    return index < 32 && (raw_->shape_operands >> index & 1U) != 0;
  }

  bool has(std::string_view attribute) const { return find(attribute) != nullptr; }
  int64_t integer(std::string_view key) const { return one<int64_t>(key, TENON_ATTRIBUTE_INT); }
  float real(std::string_view key) const { return one<float>(key, TENON_ATTRIBUTE_FLOAT); }
  std::string_view text(std::string_view key) const {
    return one<const char*>(key, TENON_ATTRIBUTE_STRING);
  }
  TensorView tensor(std::string_view key) const {
    return one<tenon_tensor>(key, TENON_ATTRIBUTE_TENSOR);
  }
  // A list that is absent reads as empty.
  std::span<const int64_t> integers(std::string_view key) const {
    return list<int64_t>(key, TENON_ATTRIBUTE_INTS);
  }
  std::span<const float> reals(std::string_view key) const {
    return list<float>(key, TENON_ATTRIBUTE_FLOATS);
  }
  std::span<const char* const> texts(std::string_view key) const {
    return list<const char*>(key, TENON_ATTRIBUTE_STRINGS);
  }

  const tenon_node* raw() const { return raw_; }

 private:
  const tenon_attribute* find(std::string_view key) const {
    for (const tenon_attribute* attribute : std::span(raw_->attributes, raw_->attribute_count)) {
      if (attribute->name == key) {
        return attribute;
      }
    }
    return nullptr;
  }

  template <class T>
  std::span<const T> list(std::string_view key, tenon_attribute_type type) const {
    const tenon_attribute* attribute = find(key);
    if (attribute == nullptr || attribute->type != type) {
      return {};
    }
    return {static_cast<const T*>(attribute->data), attribute->count};
  }

  template <class T>
  T one(std::string_view key, tenon_attribute_type type) const {
    const std::span<const T> values = list<T>(key, type);
    if (values.empty()) {
      throw Error(TENON_ERROR_INTERNAL,
                  std::string(op()) + " has no attribute '" + std::string(key) + "' of that type");
    }
    return values.front();
  }

  const tenon_node* raw_;
};

/// Outlives the program that is compiled from it, as do its nodes and operands.
class Partition {
 public:
  explicit Partition(const tenon_partition* raw)
      : raw_(raw),
        nodes_(raw->nodes, raw->nodes + raw->node_count),
        operands_(raw->operands, raw->operands + raw->operand_count),
        inputs_(raw->inputs, raw->inputs + raw->input_count),
        outputs_(raw->outputs, raw->outputs + raw->output_count) {}

  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<Operand>& operands() const { return operands_; }
  const std::vector<Operand>& inputs() const { return inputs_; }
  const std::vector<Operand>& outputs() const { return outputs_; }

  /// A digest of its nodes, shapes and weights, for a key of the compile cache. For compile only.
  std::string fingerprint() const {
    std::array<char, TENON_FINGERPRINT_SIZE> text{};
    check(host->partition_fingerprint(raw_, text.data()));
    return text.data();
  }

 private:
  const tenon_partition* raw_;
  std::vector<Node> nodes_;
  std::vector<Operand> operands_;
  std::vector<Operand> inputs_;
  std::vector<Operand> outputs_;
};

}  // namespace tenon::plugin

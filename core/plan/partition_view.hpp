// Nodes of the graph, in the form in which the plugin ABI shows them to a backend.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <unordered_map>

#include "core/graph/operator.hpp"
#include "tenon/plugin.h"

struct tenon_constant {
  /// Null once the backend has compiled.
  tenon::ConstantPtr source;
  /// Those of the load, for a backend that opens it on a thread of its own.
  const tenon::Limits* limits = &tenon::LimitScope::limits();
  // A backend may pack in parallel, and open one constant twice.
  mutable std::mutex mutex;
  mutable tenon::Tensor elements;
  mutable int times_open = 0;
};

namespace tenon {

/// A size that is not known yet, as the C interfaces write it.
inline constexpr int64_t kUnknownSize = TENON_UNKNOWN;

class PartitionView {
 public:
  using Hints = std::map<std::string, int64_t>;
  using FactOf = std::function<Fact(const Value&)>;

  /// `fact_of` tells more about the values than the graph does, as at bind.
  PartitionView(std::vector<const Node*> nodes, std::vector<const Value*> inputs,
                std::vector<const Value*> outputs, Hints hints = {}, FactOf fact_of = nullptr);
  PartitionView(const PartitionView&) = delete;
  PartitionView& operator=(const PartitionView&) = delete;

  const tenon_partition& raw() const { return raw_; }
  const std::vector<const Node*>& nodes() const { return nodes_; }
  const std::vector<const Value*>& operands() const { return values_; }
  const std::vector<const Value*>& inputs() const { return inputs_; }
  const std::vector<const Value*>& outputs() const { return outputs_; }

  /// What a backend means by a size or an id; a new unknown for any other number.
  Dim dim_of(int64_t size_or_id) const;
  /// Throws unless the operands' bound shapes keep the promise that equal ids mean equal sizes.
  void check_ids(std::span<const tenon_tensor> operands) const;
  /// Ends the time in which constants can be read.
  void drop_constants();

 private:
  using Operands = std::vector<const tenon_operand*>;

  struct OperandRecord {
    tenon_operand raw;
    Ints dims;
    Ints typical_dims;
  };
  struct AttributeRecord {
    tenon_attribute raw;
    std::vector<const char*> texts;
    tenon_tensor tensor;
  };
  struct NodeRecord {
    tenon_node raw;
    std::string domain;
    std::string op;
    Operands inputs;
    Operands outputs;
    std::vector<const tenon_attribute*> attributes;
  };

  const tenon_operand* operand(const Value* value);
  const tenon_attribute* attribute(const Attribute& attribute);
  void add_node(const Node& node);

  std::vector<const Node*> nodes_;
  std::vector<const Value*> inputs_;
  std::vector<const Value*> outputs_;
  std::vector<const Value*> values_;
  Hints hints_;
  FactOf fact_of_;

  std::unordered_map<const Value*, const tenon_operand*> operand_of_;
  std::map<Dim, int64_t, DimOrder> dim_ids_;
  // Deques, since the tables point into them.
  std::deque<OperandRecord> operand_records_;
  std::deque<AttributeRecord> attribute_records_;
  std::deque<NodeRecord> node_records_;
  std::deque<tenon_constant> constants_;

  std::vector<const tenon_node*> raw_nodes_;
  Operands raw_operands_;
  Operands raw_inputs_;
  Operands raw_outputs_;
  tenon_partition raw_{};
};

/// The host's constant_* calls.
void add_constant_calls(tenon_host& host);
/// The host's partition_fingerprint.
void add_fingerprint_call(tenon_host& host);

}  // namespace tenon

// The dataflow graph: nodes in an order that can be run, joined by typed values.
#pragma once

#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/graph/attributes.hpp"
#include "core/graph/constant.hpp"

namespace tenon {

struct Operator;
struct Node;
class Graph;

struct Type {
  DType dtype = DType::kUndefined;
  /// Empty when even the rank is unknown, as it always is for a sequence.
  std::optional<Shape> shape;
  Kind kind = Kind::kTensor;
  bool optional = false;

  bool is_tensor() const { return kind == Kind::kTensor && !optional; }
  /// Empty unless every size is known.
  std::optional<Ints> static_dims() const { return shape ? to_integers(*shape) : std::nullopt; }
};

/// "float32[batch, 3]", "sequence of int64".
std::string to_string(const Type& type);

/// Integer tensors of up to this many elements are tracked symbolically.
inline constexpr int64_t kMaxTrackedElements = 64;

/// What is known about a value without running the graph.
struct Fact {
  static Fact of(ConstantPtr constant);

  /// The elements of a small integer or bool tensor, be they symbolic or constant.
  std::optional<std::vector<Dim>> known_elements() const;

  Type type;
  ConstantPtr constant;
  /// Only for a value that is not constant, such as a shape with a placeholder in it.
  std::optional<std::vector<Dim>> elements;
};

struct Use {
  Node* node;
  size_t input;
};

struct Value : Fact {
  /// The one node that reads it, if there is just one and it is no output of the graph.
  Node* sole_reader() const;
  bool is_used() const { return !uses.empty() || output_uses > 0; }

  std::string name;
  /// Counts from 0 in its graph, and is never reused.
  size_t id = 0;
  // The graph keeps the rest up to date.
  Node* producer = nullptr;
  /// In no particular order.
  std::vector<Use> uses;
  size_t output_uses = 0;
};

/// A subgraph, and the attribute that it was given as.
struct Body {
  std::string name;
  std::unique_ptr<Graph> graph;
};

struct Node {
  /// Whether it is this operator; one outside the standard domain is "domain::name".
  bool is(std::string_view op_name) const;
  /// Without the captures.
  size_t input_count() const { return inputs.size() - capture_count; }
  /// Null when it is left out, or past the end.
  Value* input(size_t index) const { return index < input_count() ? inputs[index] : nullptr; }
  Value* output(size_t index = 0) const { return outputs.at(index); }
  /// "node 'conv1' (Conv)".
  std::string label() const;

  const Operator* op = nullptr;
  std::string name;
  Attributes attributes;
  /// Change these through the graph. Optional inputs that are left out are null.
  std::vector<Value*> inputs;
  /// Never null: an optional output that nobody wants is unused or, at the end, absent.
  std::vector<Value*> outputs;
  /// In the order of Operator::bodies. A body reads nothing outside itself: what it needs from the
  /// graphs around it is captured, as the last inputs of this node and of every one of its bodies.
  std::vector<Body> bodies;
  size_t capture_count = 0;
  std::list<Node>::iterator position;
  /// For each input, where this node stands among that value's uses.
  std::vector<size_t> use_places;
};

struct Output {
  std::string name;
  Value* value;
};

class Graph {
 public:
  Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  const std::vector<Value*>& inputs() const { return inputs_; }
  /// One value may appear twice, and may be an input or a constant.
  const std::vector<Output>& outputs() const { return outputs_; }
  std::list<Node>& nodes() { return nodes_; }
  const std::list<Node>& nodes() const { return nodes_; }
  /// By id, with those that are no longer in use.
  std::deque<Value>& values() { return values_; }
  const std::deque<Value>& values() const { return values_; }

  Value* add_input(std::string name, Type type);
  Value* add_constant(std::string name, ConstantPtr constant);
  void set_outputs(std::vector<Output> outputs);
  /// Adds a node before another, or at the end for null. Checks its arity and its attributes, and
  /// fills in their defaults; the outputs have no type until it is inferred.
  Node& insert(Node* before, const Operator& op, std::string name, std::vector<Value*> inputs,
               size_t output_count, Attributes attributes = {});

  /// Counts a name that the caller gives to a value or an output.
  void charge_for_name(std::string_view name) { charge_.add(name.size()); }

  void set_input(Node& node, size_t index, Value* value);
  /// Makes every reader of `from`, and every output that it is, take `to`.
  void replace_uses(Value* from, Value* to);
  /// Passes a value of this graph into a node's bodies, each of which gains an input at its end.
  void add_capture(Node& node, Value* value);

  /// Its outputs must be unused, or be constants.
  void erase(Node& node);
  /// Erases the node if nothing reads it, and then likewise the nodes that fed it.
  void erase_if_dead(Node& node);
  /// Erases the nodes, captures and constants that no output needs, in bodies too.
  void prune();

 private:
  Value* add_value(std::string name);
  void prune_captures(Node& node);

  /// An estimate of all that the graph will cost once it is planned, compiled and bound.
  MemoryCharge charge_;
  std::deque<Value> values_;
  std::list<Node> nodes_;
  std::vector<Value*> inputs_;
  std::vector<Output> outputs_;
  /// Where each value stands among the outputs.
  std::multimap<const Value*, size_t> output_places_;
};

}  // namespace tenon

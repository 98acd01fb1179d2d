// The operator interface: all that the core knows about an operation.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/graph/graph.hpp"

namespace tenon {

class Builder;

/// What a rule sees of a node. The shapes are symbolic at load and concrete at bind.
class Inference {
 public:
  using InferBody = std::function<std::vector<Type>(size_t body, const std::vector<Type>& inputs)>;

  Inference(const Node& node, std::span<const Fact* const> inputs, std::span<Fact* const> outputs,
            InferBody infer_body = nullptr)
      : node_(node), inputs_(inputs), outputs_(outputs), infer_body_(std::move(infer_body)) {}

  const Node& node() const { return node_; }
  const Attributes& attributes() const { return node_.attributes; }
  size_t input_count() const { return node_.input_count(); }
  size_t output_count() const { return outputs_.size(); }
  bool has_input(size_t index) const { return index < input_count() && inputs_[index] != nullptr; }

  /// Throws for an input that is left out.
  const Fact& input(size_t index) const;
  DType dtype(size_t index) const { return input(index).type.dtype; }
  bool has_shape(size_t index) const { return input(index).type.shape.has_value(); }
  const Shape& shape(size_t index) const;
  int64_t rank(size_t index) const { return static_cast<int64_t>(shape(index).size()); }

  // The elements of a shape operand. At load they may be unknown; at bind they never are.
  std::optional<std::vector<Dim>> elements(size_t index) const;
  std::optional<Ints> integers(size_t index) const;
  std::optional<Tensor> constant(size_t index) const;

  // An output past the node's last is ignored, so a rule may set all the optional ones.
  void set_type(size_t index, Type type);
  void set_dtype(size_t index, DType dtype);
  void set_shape(size_t index, Shape shape);
  void set_elements(size_t index, std::vector<Dim> elements);
  const Type& output(size_t index) const { return outputs_[index]->type; }

  /// Infers a body from the types of its own inputs (captures are added), and returns its outputs'.
  /// Shapes that clash inside it become unknown, since it may never run. The last call counts.
  std::vector<Type> infer_body(size_t body, const std::vector<Type>& inputs) const {
    return infer_body_(body, inputs);
  }

 private:
  const Node& node_;
  std::span<const Fact* const> inputs_;
  std::span<Fact* const> outputs_;
  InferBody infer_body_;
};

/// What a reference kernel sees: host tensors whose types and shapes the rules have checked.
class Call {
 public:
  Call(const Node& node, std::span<const Tensor* const> inputs, std::span<Tensor* const> outputs,
       uint64_t seed = 0)
      : node_(node), inputs_(inputs), outputs_(outputs), seed_(seed) {}

  const Node& node() const { return node_; }
  const Attributes& attributes() const { return node_.attributes; }
  size_t input_count() const { return inputs_.size(); }
  size_t output_count() const { return outputs_.size(); }
  bool has_input(size_t index) const { return index < inputs_.size() && inputs_[index] != nullptr; }
  bool has_output(size_t index) const { return index < outputs_.size(); }

  /// With kReadsOnlyShapes, it has dimensions but no elements.
  const Tensor& input(size_t index) const;
  /// Allocated, with undefined elements; but with kDataDependent, see allocate_output.
  const Tensor& output(size_t index = 0) const { return *outputs_[index]; }
  const Tensor& allocate_output(size_t index, Ints dims) const;
  /// Differs from call to call, in a series that `runtime.seed` fixes.
  uint64_t seed() const { return seed_; }

 private:
  const Node& node_;
  std::span<const Tensor* const> inputs_;
  std::span<Tensor* const> outputs_;
  uint64_t seed_;
};

/// What control flow and sequence operators see. They pass tensors along wherever they live, and
/// never write into one that they were given.
class ControlCall {
 public:
  virtual ~ControlCall() = default;

  virtual const Node& node() const = 0;
  const Attributes& attributes() const { return node().attributes; }
  size_t input_count() const { return node().input_count(); }
  size_t output_count() const { return node().outputs.size(); }
  bool has_input(size_t index) const { return node().input(index) != nullptr; }

  virtual const Datum& input(size_t index) const = 0;
  /// The input to keep or change. It is copied only if something else will still read it.
  virtual Datum take_input(size_t index) = 0;
  virtual void set_output(size_t index, Datum datum) = 0;
  /// The tensor itself if it is on the host, or else a copy that is.
  virtual Tensor on_host(const Tensor& tensor) = 0;
  /// Runs a body on its own inputs (captures are added). Throws if the run is cancelled.
  virtual std::vector<Datum> run_body(size_t body, std::vector<Datum> inputs) = 0;
};

struct AttributeSpec {
  enum class Presence { kDefaulted, kOptional, kRequired };

  std::string name;
  /// The default; otherwise only its type matters.
  AttributeValue value;
  /// The strings that are allowed, if only some are.
  Strings choices = {};
  Presence presence = Presence::kDefaulted;
};

template <class T>
AttributeSpec required_attribute(std::string name) {
  return {std::move(name), T{}, {}, AttributeSpec::Presence::kRequired};
}

template <class T>
AttributeSpec optional_attribute(std::string name) {
  return {std::move(name), T{}, {}, AttributeSpec::Presence::kOptional};
}

struct Arity {
  static constexpr size_t kMany = SIZE_MAX;

  size_t least = 1;
  size_t most = least;
};

enum Trait : unsigned {
  kAnyRank = 1U << 0,          // `shapes` copes with inputs of unknown rank
  kReadsOnlyShapes = 1U << 1,  // needs no element of any input (Shape)
  kDataDependent = 1U << 2,    // output sizes are known only once the kernel has run (NonZero)
  kRandom = 1U << 3,           // two calls may differ
  kNeverFolded = 1U << 4,      // backends want to see it on constants too (DequantizeLinear)
  kComputeBound = 1U << 5,     // worth a transfer to a device on its own (Conv)
  kForwards = 1U << 6,         // its output is its input, of any kind, so inference bypasses it
  kDequantises = 1U << 7,      // these two stand around the nodes of a quantised model
  kQuantises = 1U << 8,
  kTransposes = 1U << 9,    // permutes axes by `perm`, so a matrix keeps its stored bytes
  kSuperlinear = 1U << 10,  // small operands can take it any time, so it is left for the run (Conv)
};

/// Builds other nodes, and returns a value for each output of this one; or none, to give up.
using Patch = std::function<std::vector<Value*>(Builder&, const Node&)>;

/// Rules and kernels report a bad node with `require`; the core adds the node's name.
struct Operator {
  /// "Conv", or "domain::Name" outside the standard domain.
  std::string name;
  /// The first `least` inputs cannot be left out; with kMany none can, unless it has `control`.
  Arity inputs = {};
  Arity outputs = {};
  std::vector<AttributeSpec> attributes = {};
  /// The names of its subgraph attributes.
  Strings bodies = {};
  /// The inputs whose elements `shapes` reads.
  std::vector<size_t> shape_operands = {};
  unsigned traits = 0;

  /// Checks the inputs' element types and sets the outputs', which start as the first input's. It
  /// sees no shapes, unless the operator has `control`: then it is the only rule and sets it all.
  std::function<void(Inference&)> types = nullptr;
  /// Checks the inputs' shapes and sets the outputs'. It is called once all ranks are known. It may
  /// use Dim::unknown(), or leave a shape unset, only while something that it reads is unknown (or
  /// with kDataDependent). Without it, outputs have the first input's shape.
  std::function<void(Inference&)> shapes = nullptr;
  /// Optional, after `shapes` and at load only: the symbolic elements of small integer outputs.
  std::function<void(Inference&)> elements = nullptr;

  // It needs one of these three, and may have both of the first two.
  /// The plain oracle. It is not called when every output is known to be empty.
  std::function<void(const Call&)> kernel = nullptr;
  /// The same result from simpler operators. It may give up on unknown ranks, sizes or operands,
  /// but without a kernel it must succeed when every input is a constant.
  Patch decompose = nullptr;
  /// Run by the core and never offered to a backend. Only such an operator sees sequences.
  std::function<void(ControlCall&)> control = nullptr;
  /// For a plugin's operator that has none of them: the backend that runs it, if it says.
  std::string backend = {};

  bool has(Trait trait) const { return (traits & trait) != 0; }
  bool is_shape_operand(size_t input) const;
};

class OperatorSet;

struct RewriteOptions {
  const OperatorSet& operators;
  /// Stops after this many patches, to find the one that goes wrong.
  int64_t limit = INT64_MAX;
  /// Told of each patch.
  std::function<void(const std::string&)> trace = nullptr;
};

class OperatorSet {
 public:
  /// Throws if the name is taken.
  void add(Operator op);
  const Operator* find(std::string_view name) const;
  /// Throws for an unknown name.
  Operator& at(std::string_view name);
  const Operator& at(std::string_view name) const;

 private:
  std::map<std::string, Operator, std::less<>> operators_;
};

// The seam between the core and the operators that the library is linked with.
void add_standard_operators(OperatorSet& operators);
/// Simplifies a graph that has been inferred and folded, and its bodies.
void rewrite_graph(Graph& graph, const RewriteOptions& options);

}  // namespace tenon

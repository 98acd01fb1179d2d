// Types and ranks are not known yet, so the newer forms use CastLike and shape arithmetic, which
// fold away once they are.
#include "upgrade.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

namespace tenon::onnx {
namespace {

constexpr int64_t kEveryOpset = kNewestOpset + 1;

/// One node on its way to the newest form.
struct Upgrade : Operation {
  /// Adds a helping node.
  tenon_id add(const std::string& type, Ids operands, Attributes settings = {}) const {
    const std::string helper = name + "/" + type;
    return out.emit({type, std::move(operands), std::move(settings), {helper}, helper}).front();
  }

  tenon_id integers(const Ints& values) const { return out.integers(values); }
  tenon_id real_like(float value, tenon_id like) const {
    return add("CastLike", {out.constant(scalar_of(value)), like});
  }
  tenon_id reshape(tenon_id data, tenon_id shape) const {
    return add("Reshape", {data, shape}, {{"allowzero", int64_t{1}}});
  }
  /// The size of one axis, which must not be negative, as a list.
  tenon_id size_of(tenon_id data, int64_t axis) const {
    return add("Shape", {data}, {{"start", axis}, {"end", axis + 1}});
  }
  void set_default(const std::string& attribute, Attribute value) {
    attributes.emplace(attribute, std::move(value));
  }
  void list_to_input(const std::string& attribute, size_t index) {
    if (const std::optional<Ints> values = take<Ints>(attribute)) {
      set_input(index, integers(*values));
    }
  }
  void omit_if_empty(size_t index) {
    if (has_input(index) && out.is_empty_constant(inputs[index])) {
      inputs[index] = TENON_OMITTED;
    }
  }
  bool has_text(const std::string& attribute, std::string_view text) const {
    const auto found = attributes.find(attribute);
    const auto* held =
        found != attributes.end() ? std::get_if<std::string>(&found->second) : nullptr;
    return held != nullptr && *held == text;
  }
  void rename_mode(std::string_view from, const std::string& to) {
    if (has_text("mode", from)) {
      attributes["mode"] = to;
    }
  }

  const Emitter& out;
  /// Set by a rule that has added all the nodes itself.
  Ids results = {};
};

/// Appends axes of size 1 to `data`, so that it broadcasts against `target` from `axis` on.
tenon_id aligned_at(const Upgrade& node, tenon_id data, tenon_id target, int64_t axis) {
  const tenon_id shape = node.add("Shape", {data});
  const tenon_id tail = node.add("Shape", {target}, {{"start", axis}});
  const tenon_id missing = node.add("Sub", {node.add("Shape", {tail}), node.add("Shape", {shape})});
  const tenon_id count = node.add("Max", {missing, node.integers({0})});
  const tenon_id ones = node.add("ConstantOfShape", {count}, {{"value", list_of(Ints{1})}});
  return node.reshape(data, node.add("Concat", {shape, ones}, {{"axis", int64_t{0}}}));
}

void upgrade_broadcast(Upgrade& node) {
  const bool broadcasts = node.take<int64_t>("broadcast").value_or(0) != 0;
  const std::optional<int64_t> axis = node.take<int64_t>("axis");
  if (broadcasts && axis) {
    node.set_input(1, aligned_at(node, node.input(1), node.input(0), *axis));
  }
}

void upgrade_prelu(Upgrade& node) {
  node.set_input(1, aligned_at(node, node.input(1), node.input(0), 1));
}

void upgrade_constant(Upgrade& node) {
  if (node.attributes.size() != 1 || node.output_names.size() != 1) {
    invalid("it must have one value and one output");
  }
  const auto elements = [](const auto& value) -> Elements {
    using T = std::decay_t<decltype(value)>;
    if constexpr (std::is_same_v<T, Elements>) {
      return value;
    } else if constexpr (std::is_arithmetic_v<T>) {
      return scalar_of(value);
    } else if constexpr (std::is_same_v<T, Ints> || std::is_same_v<T, Floats>) {
      return list_of(value);
    } else {
      unsupported("its value has the type string, which is not supported");
    }
  };
  const Attribute& value = node.attributes.begin()->second;
  node.results = {node.out.constant(std::visit(elements, value), node.output_names.front())};
}

void name_cast_target(Upgrade& node) {
  static constexpr std::array<std::string_view, 14> kNames{
      "UNDEFINED", "FLOAT",  "UINT8", "INT8",    "UINT16", "INT16",  "INT32",
      "INT64",     "STRING", "BOOL",  "FLOAT16", "DOUBLE", "UINT32", "UINT64"};
  for (size_t type = 0; type < kNames.size(); ++type) {
    if (node.has_text("to", kNames[type])) {
      node.attributes["to"] = static_cast<int64_t>(type);
    }
  }
}

void check_cast_target(Upgrade& node) {
  if (const std::optional<int64_t> to = node.take<int64_t>("to")) {
    node.attributes["to"] = static_cast<int64_t>(checked_dtype(*to, "its result"));
  }
}

void upgrade_axes(Upgrade& node) {
  node.list_to_input("axes", 1);
  node.omit_if_empty(1);
}

void upgrade_clip(Upgrade& node) {
  if (const std::optional<float> low = node.take<float>("min")) {
    node.set_input(1, node.real_like(*low, node.input(0)));
  }
  if (const std::optional<float> high = node.take<float>("max")) {
    node.set_input(2, node.real_like(*high, node.input(0)));
  }
}

void upgrade_pad(Upgrade& node) {
  node.list_to_input("paddings", 1);
  node.list_to_input("pads", 1);
  if (const std::optional<float> value = node.take<float>("value")) {
    node.set_input(2, node.real_like(*value, node.input(0)));
  }
}

void upgrade_slice(Upgrade& node) {
  node.list_to_input("starts", 1);
  node.list_to_input("ends", 2);
  node.list_to_input("axes", 3);
}

void upgrade_split(Upgrade& node) {
  node.list_to_input("split", 1);
  node.omit_if_empty(1);
  if (!node.has_input(1)) {
    node.set_default("num_outputs", static_cast<int64_t>(node.output_names.size()));
  }
}

void upgrade_top_k(Upgrade& node) {
  if (const std::optional<int64_t> k = node.take<int64_t>("k")) {
    node.set_input(1, node.integers({*k}));
  }
}

void upgrade_dft(Upgrade& node) {
  node.set_input(2, node.out.constant(scalar_of(node.take<int64_t>("axis").value_or(1))));
}

void upgrade_lp_pool(Upgrade& node) {
  if (const std::optional<float> p = node.take<float>("p")) {
    if (!(*p >= 1 && *p <= 1024) || *p != static_cast<float>(static_cast<int64_t>(*p))) {
      unsupported("a norm whose p is not a small whole number");
    }
    node.attributes["p"] = static_cast<int64_t>(*p);
  }
}

void upgrade_selu(Upgrade& node) {
  node.set_default("alpha", 1.6732F);
  node.set_default("gamma", 1.0507F);
}

/// These once worked on all the axes from `axis` on, as one.
void upgrade_softmax(Upgrade& node) {
  const int64_t axis = node.take<int64_t>("axis").value_or(1);
  if (axis == -1) {
    return;
  }
  const tenon_id shape = node.add("Shape", {node.input(0)});
  node.inputs = {node.add("Flatten", {node.input(0)}, {{"axis", axis}})};
  node.results = {node.reshape(node.out.emit(node).front(), shape)};
}

/// A negative index once selected nothing.
void upgrade_one_hot(Upgrade& node) {
  const Attributes to_int64{{"to", int64_t{TENON_INT64}}};
  const tenon_id indices = node.add("Cast", {node.input(0)}, to_int64);
  const tenon_id negative = node.add("Less", {indices, node.out.constant(scalar_of(int64_t{0}))});
  const tenon_id outside = node.out.constant(scalar_of(std::numeric_limits<int64_t>::max()));
  node.set_input(0, node.add("Where", {negative, outside, indices}));
}

/// The mask once had the data's type.
void upgrade_dropout_mask(Upgrade& node) {
  if (node.output_names.size() == 2) {
    node.results = node.out.emit(node);
    node.results[1] = node.add("CastLike", {node.results[1], node.input(0)});
  }
}

void upgrade_batch_norm(Upgrade& node) {
  const bool is_test = node.take<int64_t>("is_test").value_or(0) != 0;
  const bool spatial = node.take<int64_t>("spatial").value_or(1) != 0;
  if (is_test && !node.output_names.empty()) {
    node.output_names.resize(1);
  }
  if (node.output_names.size() > 3 || (!spatial && node.output_names.size() > 1)) {
    unsupported("the saved or per-element statistics of training");
  }
  if (node.output_names.size() > 1) {
    node.set_default("training_mode", int64_t{1});
  }
  if (!spatial) {
    // Each element of a sample has statistics of its own: it is a channel.
    const tenon_id shape = node.add("Shape", {node.input(0)});
    node.set_input(0, node.add("Flatten", {node.input(0)}));
    for (size_t index = 1; index < node.inputs.size(); ++index) {
      node.set_input(index, node.reshape(node.input(index), node.integers({-1})));
    }
    node.results = {node.reshape(node.out.emit(node).front(), shape)};
  }
}

/// Scale and bias were once given for each group, not for each channel.
void upgrade_group_norm(Upgrade& node) {
  const tenon_id channels = node.size_of(node.input(0), 1);
  for (const size_t index : {1U, 2U}) {
    const tenon_id repeats = node.add("Div", {channels, node.size_of(node.input(index), 0)});
    const tenon_id column = node.reshape(node.input(index), node.integers({-1, 1}));
    node.set_input(index, node.reshape(node.add("Expand", {column, repeats}), channels));
  }
}

void upgrade_grid_sample(Upgrade& node) {
  node.rename_mode("bilinear", "linear");
  node.rename_mode("bicubic", "cubic");
}

/// Upsample, and the first Resize: (data, scales), with positions scaled from the corner.
void upgrade_scaling(Upgrade& node) {
  const bool may_shrink = node.op == "Resize";
  if (const std::optional<float> height = node.take<float>("height_scale")) {
    node.attributes["scales"] = Floats{1, 1, *height, node.take<float>("width_scale").value_or(1)};
  }
  if (const std::optional<Floats> scales = node.take<Floats>("scales")) {
    node.set_input(1, node.out.constant(list_of(*scales)));
  }
  node.op = "Resize";
  node.rename_mode("bilinear", "linear");
  node.set_default("coordinate_transformation_mode", "asymmetric");

  tenon_id data = node.input(0);
  tenon_id scales = node.input(1);
  if (may_shrink && !node.has_text("mode", "linear")) {
    // The nearest position is rounded up along axes that shrink, and down along those that grow.
    const tenon_id one = node.out.constant(scalar_of(1.0F));
    node.attributes["nearest_mode"] = "ceil";
    data =
        node.add("Resize", {data, TENON_OMITTED, node.add("Min", {scales, one})}, node.attributes);
    scales = node.add("Max", {scales, one});
  }
  node.attributes["nearest_mode"] = "floor";
  node.inputs = {data, TENON_OMITTED, scales};
}

void upgrade_resize(Upgrade& node) {
  for (const size_t index : {1U, 2U, 3U}) {
    node.omit_if_empty(index);
  }
}

/// The body of the scan over the batch: it scans one sample, as far as that sample's length.
void scan_one_sample(Operation scan, size_t scanned, bool has_lengths, const Emitter& body) {
  Upgrade sample{std::move(scan), body};
  for (tenon_id& input : sample.inputs) {
    input = body.body_input(sample.name + "/sample");
  }
  const size_t states = sample.inputs.size() - scanned;
  const tenon_id zero = body.integers({0});
  tenon_id padding = TENON_OMITTED;
  if (has_lengths) {
    const tenon_id length = sample.add("Unsqueeze", {body.body_input("length"), zero});
    const tenon_id rest = sample.add("Sub", {sample.size_of(sample.inputs.back(), 0), length});
    padding = sample.add("Concat", {zero, rest}, {{"axis", int64_t{0}}});
    for (size_t index = states; index < sample.inputs.size(); ++index) {
      sample.inputs[index] = sample.add("Slice", {sample.inputs[index], zero, length});
    }
  }
  Ids outputs = body.emit(sample);
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (has_lengths && index >= states) {
      outputs[index] = sample.add("Pad", {outputs[index], padding, TENON_OMITTED, zero});
    }
    body.graph().add_output(sample.output_names[index], outputs[index]);
  }
}

/// The first Scan had a batch axis on everything, so it becomes a scan over the batch of scans.
void upgrade_scan(Upgrade& node) {
  const int64_t scanned = node.take<int64_t>("num_scan_inputs").value_or(0);
  if (scanned < 1 || scanned >= static_cast<int64_t>(node.inputs.size())) {
    invalid("num_scan_inputs does not fit its inputs");
  }
  const tenon_id lengths = node.inputs.front();
  const bool has_lengths = lengths != TENON_OMITTED;
  node.inputs.erase(node.inputs.begin());
  if (std::optional<Ints> directions = node.take<Ints>("directions")) {
    node.attributes["scan_input_directions"] = std::move(*directions);
  }
  node.attributes["num_scan_inputs"] = scanned;

  const BuildBody body = [inner = Operation(node), scanned, has_lengths](const Emitter& out) {
    scan_one_sample(inner, scanned, has_lengths, out);
  };
  if (has_lengths) {
    node.inputs.push_back(lengths);
  }
  node.attributes = {{"body", body}, {"num_scan_inputs", static_cast<int64_t>(node.inputs.size())}};
}

struct UpgradeRule {
  /// It applies to the opsets below this one.
  int64_t until;
  void (*apply)(Upgrade&);
  Names operators;
};

/// An operator's rules apply in this order.
std::vector<UpgradeRule> upgrade_rules() {
  return {
      {2, upgrade_lp_pool, {"LpPool", "GlobalLpPool"}},
      {4, [](Upgrade& node) { node.set_default("axis", int64_t{1}); }, {"Concat"}},
      {5, [](Upgrade& node) { node.list_to_input("shape", 1); }, {"Reshape"}},
      {6, name_cast_target, {"Cast"}},
      {6, upgrade_selu, {"Selu"}},
      {6, [](Upgrade&) { unsupported("the form before opset 6"); }, {"Tile"}},
      {7,
       upgrade_broadcast,
       {"Add", "Sub", "Mul", "Div", "Pow", "And", "Or", "Xor", "Equal", "Greater", "Less"}},
      {7, upgrade_prelu, {"PRelu"}},
      {7, [](Upgrade& node) { node.attributes.erase("broadcast"); }, {"Gemm"}},
      {7, [](Upgrade& node) { node.attributes.erase("is_test"); }, {"Dropout"}},
      {7, [](Upgrade& node) { node.attributes.erase("output_sequence"); }, {"RNN", "GRU", "LSTM"}},
      {9, upgrade_scan, {"Scan"}},
      // The ratio has no effect outside training, which the older forms cannot ask for.
      {12, [](Upgrade& node) { node.attributes.erase("ratio"); }, {"Dropout"}},
      {10, upgrade_dropout_mask, {"Dropout"}},
      {10, upgrade_slice, {"Slice"}},
      {10, upgrade_top_k, {"TopK"}},
      {11, upgrade_clip, {"Clip"}},
      {11, upgrade_one_hot, {"OneHot"}},
      {11, upgrade_pad, {"Pad"}},
      {11, upgrade_scaling, {"Resize"}},
      {13, upgrade_softmax, {"Softmax", "LogSoftmax", "Hardmax"}},
      {13, upgrade_axes, {"Squeeze", "ReduceSum"}},
      {13, [](Upgrade& node) { node.list_to_input("axes", 1); }, {"Unsqueeze"}},
      {14, upgrade_batch_norm, {"BatchNormalization"}},
      {16,
       [](Upgrade& node) {
         node.set_default("coordinate_transformation_mode", "output_half_pixel");
       },
       {"RoiAlign"}},
      {18,
       upgrade_axes,
       {"ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax", "ReduceMean",
        "ReduceMin", "ReduceProd", "ReduceSumSquare"}},
      {20, upgrade_dft, {"DFT"}},
      {21, upgrade_group_norm, {"GroupNormalization"}},
      {kEveryOpset, check_cast_target, {"Cast"}},
      {kEveryOpset, upgrade_constant, {"Constant"}},
      {kEveryOpset, upgrade_grid_sample, {"GridSample"}},
      {kEveryOpset, upgrade_resize, {"Resize"}},
      {kEveryOpset, upgrade_scaling, {"Upsample"}},
      {kEveryOpset, upgrade_split, {"Split"}},
      {kEveryOpset, [](Upgrade& node) { node.op = "ScatterElements"; }, {"Scatter"}},
  };
}

const std::vector<UpgradeRule>& rules_for(std::string_view op) {
  using Index = std::unordered_map<std::string_view, std::vector<UpgradeRule>>;
  // Never freed: a model may load while static objects are destroyed.
  static const Index& kIndex = *new Index([] {
    Index index{{"", {}}};
    for (const UpgradeRule& rule : upgrade_rules()) {
      for (const std::string_view name : rule.operators) {
        index[name].push_back(rule);
      }
    }
    return index;
  }());
  return kIndex.at(kIndex.contains(op) ? op : "");
}

bool has_subgraph(const Operation& operation) {
  return std::any_of(
      operation.attributes.begin(), operation.attributes.end(),
      [](const auto& entry) { return std::holds_alternative<BuildBody>(entry.second); });
}

}  // namespace

int64_t standard_opset(const Opsets& opsets, int64_t otherwise) {
  const auto found = opsets.find("");
  return found != opsets.end() ? std::min(found->second, kNewestOpset) : otherwise;
}

Ids emit_upgraded(Operation operation, int64_t opset, const Emitter& out) {
  Upgrade node{std::move(operation), out};
  node.attributes.erase("consumed_inputs");
  try {
    if (node.output_names.empty()) {
      invalid("it has no outputs");
    }
    // A rule may copy a node, and a subgraph with it: at each level of nesting, twice the work.
    if (node.op != "Scan" && !rules_for(node.op).empty() && has_subgraph(node)) {
      invalid("it takes no subgraph");
    }
    for (const UpgradeRule& rule : rules_for(node.op)) {
      if (opset < rule.until) {
        rule.apply(node);
      }
    }
  } catch (const Error& error) {
    return refuse(node, error, out);
  }
  return node.results.empty() ? out.emit(node) : node.results;
}

Ids refuse(const Operation& operation, const Error& error, const Emitter& out) {
  if (error.code() != TENON_ERROR_UNSUPPORTED) {
    throw Error(error.code(),
                "node " + quoted(operation.name) + " (" + operation.op + "): " + error.what());
  }
  Operation refused = operation;
  refused.op += " [" + std::string(error.what()) + "]";
  return out.emit(refused);
}

}  // namespace tenon::onnx

#include "tests/fuzz/graph/mutator.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "tenon/numeric.hpp"

namespace tenon::fuzz {
namespace {

using Example = Vocabulary::Example;
using Limits = std::numeric_limits<float>;

constexpr int64_t kEdgeIntegers[] = {
    INT64_MIN, INT64_MIN + 1, -(1LL << 62), INT32_MIN, -INT32_MAX, -65536,    -129,
    127,       255,           1000,         65536,     1 << 30,    INT32_MAX, INT32_MAX - 1,
    1LL << 31, 1LL << 32,     1LL << 40,    1LL << 47, 1LL << 62,  INT64_MAX, INT64_MAX - 1};
constexpr float kEdgeReals[] = {0,
                                -0.0F,
                                1,
                                -1,
                                0.5F,
                                2,
                                1e-45F,
                                1e-20F,
                                1e-3F,
                                999.9F,
                                -3e9F,
                                3e9F,
                                0x1p63F,
                                -1e30F,
                                Limits::max(),
                                Limits::infinity(),
                                -Limits::infinity(),
                                Limits::quiet_NaN()};
/// Around the widths of vectors and tiles.
constexpr int64_t kEdgeSizes[] = {0, 0, 1, 1, 2, 3, 4, 7, 8, 15, 16, 17, 32, 33, 48, 65, 130};

template <class T>
auto at(std::vector<T>& list, size_t index) {
  return list.begin() + static_cast<ptrdiff_t>(index);
}

bool has_alike(const Node& node, const Attribute& wanted) {
  return std::any_of(node.attributes.begin(), node.attributes.end(), [&](const Attribute& each) {
    return each.name == wanted.name && each.texts == wanted.texts;
  });
}

bool shows_nothing_new(const Node& node, const Node& known) {
  return node.inputs.size() == known.inputs.size() &&
         std::all_of(node.attributes.begin(), node.attributes.end(),
                     [&](const Attribute& attribute) { return has_alike(known, attribute); });
}

}  // namespace

void Vocabulary::learn(const Graph& graph) {
  constexpr size_t kMostExamples = 24;
  constexpr size_t kMostOperandBytes = 2048;
  for (const Node& node : graph.nodes) {
    std::vector<Example>& known = examples_[node.op];
    const auto covers = [&](const Example& each) { return shows_nothing_new(node, each.node); };
    if (known.size() == kMostExamples || std::any_of(known.begin(), known.end(), covers)) {
      continue;
    }
    Example& example = known.emplace_back(Example{node, {}});
    for (const std::string& input : node.inputs) {
      const Array* array = graph.find_array(input);
      const bool is_small = array != nullptr && array->bytes.size() <= kMostOperandBytes;
      example.operands.push_back(is_small ? std::optional(*array) : std::nullopt);
    }
  }
}

void Mutator::mutate(Case& whole) {
  struct Mutation {
    void (Mutator::*apply)();
    double weight;
  };
  static constexpr Mutation kMutations[] = {
      {&Mutator::change_some_elements, 5},
      {&Mutator::change_some_sizes, 3},
      {&Mutator::change_a_size_everywhere, 5},
      {&Mutator::change_a_dtype, 2},
      {&Mutator::change_what_is_declared, 3},
      {&Mutator::change_some_attribute, 6},
      {&Mutator::borrow_an_attribute, 3},
      {&Mutator::rewire, 2},
      {&Mutator::change_outputs, 1},
      {&Mutator::change_operator, 1},
      {&Mutator::insert_node, 2},
      {&Mutator::remove_node, 0.5},
      {&Mutator::move_into_body, 1.5},
  };
  std::vector<double> weights;
  for (const Mutation& mutation : kMutations) {
    weights.push_back(mutation.weight);
  }
  std::discrete_distribution<size_t> choose(weights.begin(), weights.end());

  if (one_in(40)) {
    whole.opset = 1 + static_cast<int64_t>(below(25));
  }
  // Most changes make a graph an error, which is then not kept. Some faults need two of them.
  do {
    const std::vector<Graph*> graphs = whole.graph.with_bodies();
    top_ = &whole.graph;
    graph_ = any_of(graphs);
    if (!graph_->nodes.empty()) {
      position_ = below(graph_->nodes.size());
      (this->*kMutations[choose(random_)].apply)();
    }
  } while (one_in(2));
}

int64_t Mutator::another_integer(int64_t old) {
  switch (below(4)) {
    case 0:
      return any_of(kEdgeIntegers);
    case 1:
      return static_cast<int64_t>(static_cast<uint64_t>(old) + (one_in(2) ? 1 : -1));
    case 2:
      return any_of(kEdgeSizes);
    default:
      return static_cast<int64_t>(below(11)) - 5;
  }
}

float Mutator::another_real(float old) {
  return one_in(4) ? old * (one_in(2) ? 3.0F : -0.3F) : any_of(kEdgeReals);
}

DType Mutator::any_dtype() {
  using enum DType;
  constexpr DType kCommon[] = {kFloat32, kInt64, kInt32, kInt8, kUint8, kBool, kFloat16};
  const auto rare = static_cast<DType>(below(kDTypeInfo.size()));
  return one_in(3) && bits_of(rare) > 0 ? rare : any_of(kCommon);
}

std::string Mutator::fresh_name() {
  return "m" + std::to_string(below(1'000'000));
}

const Example* Mutator::example_of(const std::string& op) {
  const auto& known = vocabulary_.by_operator();
  if (op.empty() && !known.empty()) {
    return &any_of(any_of(known).second);
  }
  const auto found = known.find(op);
  return found != known.end() ? &any_of(found->second) : nullptr;
}

std::string Mutator::any_value(size_t position) {
  std::vector<std::string> names;
  names.reserve(top_->arrays.size() + graph_->inputs.size() + position);
  for (const Array& array : top_->arrays) {
    names.push_back(array.name);
  }
  for (const Input& input : graph_->inputs) {
    names.push_back(input.name);
  }
  for (size_t earlier = 0; earlier < position; ++earlier) {
    const std::vector<std::string>& outputs = graph_->nodes[earlier].outputs;
    names.insert(names.end(), outputs.begin(), outputs.end());
  }
  return names.empty() ? "" : any_of(names);
}

std::string Mutator::operand_like(const Example& example, size_t slot, size_t position) {
  if (slot >= example.operands.size() || !example.operands[slot] || one_in(4)) {
    return any_value(position);
  }
  Array& array = top_->arrays.emplace_back(*example.operands[slot]);
  array.name = fresh_name();
  return array.name;
}

void Mutator::change_list(Ints& list) {
  if (list.empty() || one_in(10)) {
    list.insert(at(list, below(list.size() + 1)), one_in(2) ? 1 : another_integer(0));
  } else if (one_in(10)) {
    list.erase(at(list, below(list.size())));
  } else if (one_in(8)) {
    std::swap(any_of(list), any_of(list));
  } else if (one_in(3)) {
    std::fill(list.begin(), list.end(), another_integer(list.front()));
  } else {
    int64_t& item = any_of(list);
    item = another_integer(item);
  }
}

void Mutator::change_elements(Array& array) {
  if (array.size() == 0) {
    return;
  }
  const auto first = static_cast<int64_t>(one_in(4) ? 0 : below(array.size()));
  const int64_t end = first == 0 && one_in(2) ? array.size() : first + 1;
  void* data = array.bytes.data();
  const float real = another_real(read_element<float>(array.dtype, data, first));
  const int64_t integer = another_integer(read_element<int64_t>(array.dtype, data, first));
  for (int64_t index = first; index < end; ++index) {
    if (is_float(array.dtype)) {
      write_element(array.dtype, data, index, real);
    } else {
      write_element(array.dtype, data, index, integer);
    }
  }
}

void Mutator::change_sizes(Array& array) {
  Ints dims = array.dims;
  if (one_in(20)) {
    dims.insert(at(dims, below(dims.size() + 1)), below(12), 1);
  } else {
    change_list(dims);
  }
  // Only an empty tensor can be given a vast size.
  if (!fits_a_case(dims)) {
    any_of(dims) = 0;
  }
  if (fits_a_case(dims)) {
    array.resize(std::move(dims));
  }
}

void Mutator::change_attribute(Attribute& attribute) {
  if (attribute.type == Attribute::Type::kInts) {
    change_list(attribute.integers);
  } else if (!attribute.integers.empty()) {
    attribute.integers.front() = another_integer(attribute.integers.front());
  } else if (!attribute.reals.empty()) {
    float& real = any_of(attribute.reals);
    real = another_real(real);
  } else if (!attribute.arrays.empty()) {
    (this->*(one_in(4) ? &Mutator::change_sizes : &Mutator::change_elements))(attribute.arrays[0]);
  } else if (attribute.name == "equation" && !attribute.texts.empty()) {
    constexpr std::string_view kPieces[] = {"", "i", "j", "k", "b", ",", "...", "->"};
    std::string& text = attribute.texts.front();
    text.replace(below(text.size() + 1), below(2), any_of(kPieces));
  }
}

/// Small arrays are those that hold axes, sizes and indices.
void Mutator::change_some_elements() {
  std::vector<Array>& arrays = (graph_->arrays.empty() ? top_ : graph_)->arrays;
  if (!arrays.empty()) {
    Array& first = any_of(arrays);
    Array& second = any_of(arrays);
    change_elements(first.size() < second.size() ? first : second);
  }
}

void Mutator::change_some_sizes() {
  if (!top_->arrays.empty()) {
    change_sizes(any_of(top_->arrays));
  }
}

/// Sizes that agreed still do afterwards, so the graph often stays valid.
void Mutator::change_a_size_everywhere() {
  const Ints chosen = top_->arrays.empty() ? Ints{} : any_of(top_->arrays).dims;
  if (chosen.empty()) {
    return;
  }
  const int64_t old = any_of(chosen);
  const int64_t size = one_in(6) ? any_of(kEdgeIntegers) : any_of(kEdgeSizes);
  for (Array& array : top_->arrays) {
    Ints dims = array.dims;
    std::replace(dims.begin(), dims.end(), old, size);
    if (fits_a_case(dims)) {
      array.resize(std::move(dims));
    }
  }
}

void Mutator::change_a_dtype() {
  if (top_->arrays.empty()) {
    return;
  }
  const Array& chosen = any_of(top_->arrays);
  const DType old = chosen.dtype;
  const DType dtype = old == DType::kInt64 && one_in(2) ? DType::kInt32 : any_dtype();
  const bool everywhere = one_in(2);
  for (Array& array : top_->arrays) {
    if (&array == &chosen || (everywhere && array.dtype == old)) {
      array.convert(dtype);
    }
  }
}

/// An array is a constant, or an input whose shape is known, symbolic or unknown.
void Mutator::change_what_is_declared() {
  if (top_->arrays.empty()) {
    return;
  }
  const std::string name = any_of(top_->arrays).name;
  const bool was_input =
      std::erase_if(top_->inputs, [&](const Input& input) { return input.name == name; }) > 0;
  if (!was_input || !one_in(3)) {
    top_->inputs.push_back({name, !one_in(3), one_in(3) ? 0 : random_()});
  }
}

void Mutator::change_some_attribute() {
  std::vector<Attribute>& attributes = graph_->nodes[position_].attributes;
  if (attributes.empty()) {
    borrow_an_attribute();
  }
  if (attributes.empty()) {
    change_some_elements();
  } else if (one_in(12)) {
    attributes.erase(at(attributes, below(attributes.size())));
  } else {
    change_attribute(any_of(attributes));
  }
}

void Mutator::borrow_an_attribute() {
  Node& node = graph_->nodes[position_];
  const Example* example = example_of(node.op);
  if (example == nullptr || example->node.attributes.empty()) {
    return;
  }
  Attribute borrowed = any_of(example->node.attributes);
  if (one_in(2)) {
    change_attribute(borrowed);
  }
  std::erase_if(node.attributes, [&](const Attribute& own) { return own.name == borrowed.name; });
  node.attributes.push_back(std::move(borrowed));
}

void Mutator::rewire() {
  Node& node = graph_->nodes[position_];
  std::vector<std::string>& inputs = node.inputs;
  const Example* example = example_of(node.op);
  if (inputs.empty() || one_in(4)) {
    inputs.push_back(example != nullptr ? operand_like(*example, inputs.size(), position_) : "");
  } else if (one_in(6)) {
    inputs.pop_back();
  } else if (one_in(4)) {
    std::swap(any_of(inputs), any_of(inputs));
  } else {
    any_of(inputs) = one_in(6) ? "" : any_value(position_);
  }
}

void Mutator::change_outputs() {
  std::vector<std::string>& own = graph_->nodes[position_].outputs;
  std::vector<std::string>& outputs = graph_->outputs;
  if (own.empty() || outputs.empty() || one_in(3)) {
    outputs.push_back(own.emplace_back(fresh_name()));
  } else if (one_in(3)) {
    std::erase(outputs, std::exchange(any_of(own), ""));
  } else {
    (one_in(2) ? outputs.emplace_back() : any_of(outputs)) = any_value(graph_->nodes.size());
  }
}

void Mutator::change_operator() {
  if (const Example* example = example_of("")) {
    Node& node = graph_->nodes[position_];
    node.op = example->node.op;
    node.attributes = example->node.attributes;
    while (node.inputs.size() < example->node.inputs.size()) {
      node.inputs.push_back(operand_like(*example, node.inputs.size(), position_));
    }
    node.inputs.resize(example->node.inputs.size());
  }
}

/// Before the chosen node's first input, or after its first output.
void Mutator::insert_node() {
  const Example* example = example_of("");
  Node& neighbour = graph_->nodes[position_];
  if (example == nullptr || example->node.inputs.empty() || neighbour.inputs.empty() ||
      neighbour.outputs.empty()) {
    return;
  }
  Node node = example->node;
  for (size_t slot = 1; slot < node.inputs.size(); ++slot) {
    node.inputs[slot] = node.inputs[slot].empty() ? "" : operand_like(*example, slot, position_);
  }
  const bool follows = one_in(2);
  const std::string link = fresh_name();
  if (follows) {
    node.inputs.front() = link;
    node.outputs = {std::exchange(neighbour.outputs.front(), link)};
  } else {
    node.inputs.front() = std::exchange(neighbour.inputs.front(), link);
    node.outputs = {link};
  }
  graph_->nodes.insert(at(graph_->nodes, position_ + (follows ? 1 : 0)), std::move(node));
}

void Mutator::remove_node() {
  Node& node = graph_->nodes[position_];
  node.op = "Identity";
  node.attributes.clear();
  node.inputs.resize(1);
  node.outputs.resize(1);
}

/// A body may never run, so its faults are not reported at load, and backends see them.
void Mutator::move_into_body() {
  Graph body;
  body.nodes.assign(at(graph_->nodes, position_), graph_->nodes.end());
  graph_->nodes.resize(position_);
  Node owner{"If", {fresh_name()}, {}};
  for (std::string& output : graph_->outputs) {
    body.outputs.push_back(std::exchange(output, owner.outputs.emplace_back(fresh_name())));
  }
  Array control{owner.inputs.front(), DType::kBool, {}, "\1"};
  if (one_in(2)) {
    owner.attributes = {{.name = "then_branch", .type = Attribute::Type::kGraph, .graphs = {body}},
                        {.name = "else_branch", .type = Attribute::Type::kGraph, .graphs = {body}}};
  } else {
    owner.op = "Loop";
    control.convert(DType::kInt64);
    body.inputs = {{fresh_name()}, {fresh_name()}};
    body.outputs.insert(body.outputs.begin(), body.inputs.back().name);
    owner.attributes = {{.name = "body", .type = Attribute::Type::kGraph, .graphs = {body}}};
  }
  graph_->nodes.push_back(std::move(owner));
  top_->inputs.push_back({control.name});
  top_->arrays.push_back(std::move(control));
}

}  // namespace tenon::fuzz

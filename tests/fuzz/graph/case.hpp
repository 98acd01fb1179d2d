// A fuzz case: a graph in a form that is easy to change, stored as an ONNX model.
//
// An initializer with the name of one of the model's inputs holds what that input is given.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/dtype.hpp"

namespace tenon::fuzz {

using Ints = std::vector<int64_t>;

/// `bytes` always fits the type and the sizes.
struct Array {
  int64_t size() const { return element_count(dims); }
  /// Repeats the elements to fill the new sizes.
  void resize(Ints new_dims);
  void convert(DType new_dtype);

  std::string name;
  DType dtype = DType::kFloat32;
  Ints dims = {0};
  std::string bytes = {};
};

/// A graph's input. The model declares it as much of its array's shape as this says.
struct Input {
  bool is_symbolic(size_t axis) const { return axis < 64 && (symbolic_axes >> axis & 1) != 0; }

  std::string name;
  bool has_rank = true;
  uint64_t symbolic_axes = 0;
};

struct Node;

struct Graph {
  const Array* find_array(std::string_view name) const;
  /// This graph, and all the bodies in it.
  std::vector<Graph*> with_bodies();

  std::vector<Node> nodes;
  std::vector<Array> arrays;
  std::vector<Input> inputs;
  std::vector<std::string> outputs;
};

struct Attribute {
  /// ONNX's numbers.
  enum class Type { kFloat = 1, kInt, kString, kTensor, kGraph, kFloats, kInts, kStrings };

  std::string name;
  Type type = Type::kInt;
  // The list for its type has one item, or for the last three types any number.
  Ints integers = {};
  std::vector<float> reals = {};
  std::vector<std::string> texts = {};
  std::vector<Array> arrays = {};
  std::vector<Graph> graphs = {};
};

struct Node {
  std::string op;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<Attribute> attributes = {};
};

struct Case {
  /// Empty for bytes that no case is stored as.
  static std::optional<Case> read(std::string_view bytes);
  std::string write() const;
  /// Without the values of the inputs.
  std::string write_model() const;

  int64_t opset = 24;
  Graph graph;
};

/// Whether an array may have these sizes. An empty one may have very large ones.
bool fits_a_case(const Ints& dims);

}  // namespace tenon::fuzz

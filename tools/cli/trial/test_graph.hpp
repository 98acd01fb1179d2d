// A small graph that the command makes up, and its form as an ONNX model.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "tenon/plugin.h"
#include "tools/cli/trial/array.hpp"

namespace tenon::cli {

struct TestAttribute {
  using Content = std::variant<int64_t, float, std::string, std::vector<int64_t>,
                               std::vector<float>, std::vector<std::string>, Array>;

  static TestAttribute from(const tenon_attribute& raw);

  std::string name;
  Content content;
};

struct TestNode {
  std::string name;
  std::string domain;
  std::string op;
  /// An empty name is an optional input that is left out.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<TestAttribute> attributes;
};

struct TestPort {
  std::string name;
  /// An output's may be left undefined, and its shape then has no meaning.
  DType dtype = DType::kUndefined;
  Dims dims;
  /// Where there is one that is not empty, it takes the place of the size.
  std::vector<std::string> placeholders;
};

struct TestConstant {
  std::string name;
  Array elements;
};

struct TestGraph {
  std::vector<TestPort> inputs;
  std::vector<TestPort> outputs;
  std::vector<TestConstant> constants;
  std::vector<TestNode> nodes;
};

/// The bytes of an ONNX file.
std::string to_onnx(const TestGraph& graph);

/// A graph's inputs in one run, and the right outputs.
struct DataSet {
  Arrays inputs;
  Arrays outputs;
};

/// Writes an ONNX test directory, as `tenon check` reads it.
void write_test_directory(const std::string& folder, TestGraph graph,
                          const std::vector<DataSet>& data_sets);

}  // namespace tenon::cli

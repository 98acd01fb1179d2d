// The numbers of fields and attribute types are those of onnx.proto.
#include "tools/cli/trial/test_graph.hpp"

#include <fmt/core.h>

#include <bit>
#include <set>

#include "tools/cli/files.hpp"
#include "tools/cli/test_directory.hpp"

namespace tenon::cli {
namespace {

constexpr int64_t kOnnxIrVersion = 12;
constexpr int64_t kOnnxOpset = 24;

/// A protobuf message. Writing one takes so little that the command needs no library for it.
class ProtoMessage {
 public:
  ProtoMessage& add(uint64_t field, int64_t number) {
    append_varint(field << 3);
    append_varint(static_cast<uint64_t>(number));
    return *this;
  }
  ProtoMessage& add(uint64_t field, float number) {
    append_varint(field << 3 | 5);
    const auto little_endian = std::bit_cast<std::array<char, sizeof(float)>>(number);
    bytes_.append(little_endian.data(), little_endian.size());
    return *this;
  }
  ProtoMessage& add(uint64_t field, std::string_view text) {
    append_varint(field << 3 | 2);
    append_varint(text.size());
    bytes_ += text;
    return *this;
  }
  ProtoMessage& add(uint64_t field, const ProtoMessage& inner) { return add(field, inner.bytes_); }
  template <class T>
  ProtoMessage& add(uint64_t field, const std::vector<T>& items) {
    for (const T& item : items) {
      add(field, item);
    }
    return *this;
  }

  const std::string& bytes() const { return bytes_; }

 private:
  void append_varint(uint64_t number) {
    for (; number >= 0x80; number >>= 7) {
      bytes_ += static_cast<char>(number | 0x80);
    }
    bytes_ += static_cast<char>(number);
  }

  std::string bytes_;
};

ProtoMessage tensor_proto(const std::string& name, const Array& array) {
  enum : uint64_t { kDims = 1, kDataType = 2, kName = 8, kRawData = 9 };
  const std::string_view raw(static_cast<const char*>(array.view().data()), array.view().bytes());
  ProtoMessage tensor;
  tensor.add(kDims, array.dims()).add(kDataType, static_cast<int64_t>(array.dtype()));
  tensor.add(kName, name).add(kRawData, raw);
  return tensor;
}

ProtoMessage attribute_proto(const TestAttribute& attribute) {
  enum : uint64_t { kName = 1, kType = 20 };
  struct Form {
    uint64_t field;
    int64_t type;
  };
  // In the order of the variant.
  constexpr Form kForms[] = {{3, 2}, {2, 1}, {4, 3}, {8, 7}, {7, 6}, {9, 8}, {5, 4}};
  const Form form = kForms[attribute.content.index()];
  ProtoMessage message;
  message.add(kName, attribute.name).add(kType, form.type);
  std::visit(
      [&]<class T>(const T& content) {
        if constexpr (std::is_same_v<T, Array>) {
          message.add(form.field, tensor_proto("", content));
        } else {
          message.add(form.field, content);
        }
      },
      attribute.content);
  return message;
}

ProtoMessage node_proto(const TestNode& node) {
  enum : uint64_t { kInput = 1, kOutput = 2, kName = 3, kOpType = 4, kAttribute = 5, kDomain = 7 };
  ProtoMessage message;
  message.add(kInput, node.inputs).add(kOutput, node.outputs);
  message.add(kName, node.name).add(kOpType, node.op).add(kDomain, node.domain);
  for (const TestAttribute& attribute : node.attributes) {
    message.add(kAttribute, attribute_proto(attribute));
  }
  return message;
}

ProtoMessage tensor_type_proto(const TestPort& port) {
  enum : uint64_t { kElemType = 1, kShape = 2, kDim = 1, kDimValue = 1, kDimParam = 2 };
  ProtoMessage shape;
  for (size_t axis = 0; axis < port.dims.size(); ++axis) {
    ProtoMessage dim;
    if (axis < port.placeholders.size() && !port.placeholders[axis].empty()) {
      dim.add(kDimParam, port.placeholders[axis]);
    } else if (port.dims[axis] != TENON_UNKNOWN) {
      dim.add(kDimValue, port.dims[axis]);
    }
    shape.add(kDim, dim);
  }
  return ProtoMessage().add(kElemType, static_cast<int64_t>(port.dtype)).add(kShape, shape);
}

ProtoMessage value_info_proto(const TestPort& port) {
  enum : uint64_t { kName = 1, kType = 2, kTensorType = 1 };
  ProtoMessage message;
  message.add(kName, port.name);
  if (port.dtype != DType::kUndefined) {
    message.add(kType, ProtoMessage().add(kTensorType, tensor_type_proto(port)));
  }
  return message;
}

ProtoMessage graph_proto(const TestGraph& graph) {
  enum : uint64_t { kNode = 1, kName = 2, kInitializer = 5, kInput = 11, kOutput = 12 };
  ProtoMessage message;
  message.add(kName, "case");
  for (const TestNode& node : graph.nodes) {
    message.add(kNode, node_proto(node));
  }
  for (const TestConstant& constant : graph.constants) {
    message.add(kInitializer, tensor_proto(constant.name, constant.elements));
  }
  for (const TestPort& input : graph.inputs) {
    message.add(kInput, value_info_proto(input));
  }
  for (const TestPort& output : graph.outputs) {
    message.add(kOutput, value_info_proto(output));
  }
  return message;
}

template <class Item, class Raw = Item>
std::vector<Item> attribute_items(const tenon_attribute& raw) {
  const auto* first = static_cast<const Raw*>(raw.data);
  return {first, first + raw.count};
}

void write_tensors(const std::string& folder, const char* role, const std::vector<TestPort>& ports,
                   const Arrays& arrays) {
  for (size_t index = 0; index < arrays.size(); ++index) {
    replace_file(path_in(folder, fmt::format("{}_{}.pb", role, index)),
                 tensor_proto(ports[index].name, arrays[index]).bytes());
  }
}

}  // namespace

TestAttribute TestAttribute::from(const tenon_attribute& raw) {
  switch (raw.type) {
    case TENON_ATTRIBUTE_INT:
      return {raw.name, attribute_items<int64_t>(raw).at(0)};
    case TENON_ATTRIBUTE_FLOAT:
      return {raw.name, attribute_items<float>(raw).at(0)};
    case TENON_ATTRIBUTE_STRING:
      return {raw.name, attribute_items<std::string, const char*>(raw).at(0)};
    case TENON_ATTRIBUTE_INTS:
      return {raw.name, attribute_items<int64_t>(raw)};
    case TENON_ATTRIBUTE_FLOATS:
      return {raw.name, attribute_items<float>(raw)};
    case TENON_ATTRIBUTE_STRINGS:
      return {raw.name, attribute_items<std::string, const char*>(raw)};
    default:
      return {raw.name, Array::copy_of(*static_cast<const tenon_tensor*>(raw.data))};
  }
}

std::string to_onnx(const TestGraph& graph) {
  enum : uint64_t { kIrVersion = 1, kProducer = 2, kGraph = 7, kOpsetImport = 8 };
  enum : uint64_t { kDomain = 1, kVersion = 2 };
  std::set<std::string> domains{""};
  for (const TestNode& node : graph.nodes) {
    domains.insert(node.domain);
  }
  ProtoMessage model;
  model.add(kIrVersion, kOnnxIrVersion).add(kProducer, "tenon").add(kGraph, graph_proto(graph));
  for (const std::string& domain : domains) {
    const int64_t version = domain.empty() ? kOnnxOpset : 1;
    model.add(kOpsetImport, ProtoMessage().add(kDomain, domain).add(kVersion, version));
  }
  return model.bytes();
}

void write_test_directory(const std::string& folder, TestGraph graph,
                          const std::vector<DataSet>& data_sets) {
  // Other tools insist on the outputs' types and ranks.
  for (size_t index = 0; index < graph.outputs.size(); ++index) {
    const TensorView& example = data_sets.front().outputs[index].view();
    graph.outputs[index].dtype = example.dtype();
    graph.outputs[index].dims.assign(example.rank(), TENON_UNKNOWN);
  }
  create_folder(folder);
  replace_file(path_in(folder, kTestModelFile), to_onnx(graph));
  for (size_t index = 0; index < data_sets.size(); ++index) {
    const std::string inner = path_in(folder, fmt::format("test_data_set_{}", index));
    create_folder(inner);
    write_tensors(inner, "input", graph.inputs, data_sets[index].inputs);
    write_tensors(inner, "output", graph.outputs, data_sets[index].outputs);
  }
}

}  // namespace tenon::cli

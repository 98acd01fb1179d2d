// The numbers below are the field numbers of onnx.proto.
#include "tests/fuzz/graph/case.hpp"

#include <algorithm>
#include <cmath>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "tenon/numeric.hpp"

namespace tenon::fuzz {
namespace {

using Reader = protozero::pbf_reader;
using Writer = protozero::pbf_writer;

constexpr int kDeepestBody = 8;

constexpr uint32_t number_field(uint32_t tag) {
  return protozero::tag_and_type(tag, protozero::pbf_wire_type::varint);
}

constexpr uint32_t float_field(uint32_t tag) {
  return protozero::tag_and_type(tag, protozero::pbf_wire_type::fixed32);
}

constexpr uint32_t bytes_field(uint32_t tag) {
  return protozero::tag_and_type(tag, protozero::pbf_wire_type::length_delimited);
}

void expect(bool condition) {
  if (!condition) {
    throw protozero::exception();
  }
}

/// Steps into the first field with this tag.
bool enter(Reader& message, uint32_t tag) {
  if (!message.next(tag, protozero::pbf_wire_type::length_delimited)) {
    return false;
  }
  message = message.get_message();
  return true;
}

Array read_array(Reader message) {
  Array array{.dims = {}};
  while (message.next()) {
    switch (message.tag_and_type()) {
      case number_field(1):
        array.dims.push_back(message.get_int64());
        break;
      case number_field(2):
        array.dtype = static_cast<DType>(message.get_int32());
        break;
      case bytes_field(8):
        array.name = message.get_string();
        break;
      case bytes_field(9):
        array.bytes = message.get_string();
        break;
      default:
        message.skip();
    }
  }
  expect(bits_of(array.dtype) > 0 && fits_a_case(array.dims));
  expect(array.bytes.size() == byte_count(array.dtype, array.size()));
  return array;
}

Input read_input(Reader message) {
  Reader name = message;
  expect(enter(name, 1));
  Input input{name.data().to_string()};
  input.has_rank = enter(message, 2) && enter(message, 1) && enter(message, 2);
  for (uint64_t bit = 1; input.has_rank && message.next(); bit <<= 1) {
    expect(message.tag_and_type() == bytes_field(1));
    Reader dimension = message.get_message();
    input.symbolic_axes |= dimension.next(2) ? bit : 0;
  }
  return input;
}

Graph read_graph(Reader message, int depth);

Attribute read_attribute(Reader message, int depth) {
  Attribute attribute;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes_field(1):
        attribute.name = message.get_string();
        break;
      case float_field(2):
      case float_field(7):
        attribute.reals.push_back(message.get_float());
        break;
      case number_field(3):
      case number_field(8):
        attribute.integers.push_back(message.get_int64());
        break;
      case bytes_field(4):
      case bytes_field(9):
        attribute.texts.push_back(message.get_string());
        break;
      case bytes_field(5):
        attribute.arrays.push_back(read_array(message.get_message()));
        break;
      case bytes_field(6):
        attribute.graphs.push_back(read_graph(message.get_message(), depth + 1));
        break;
      case number_field(20):
        attribute.type = static_cast<Attribute::Type>(message.get_int32());
        break;
      default:
        message.skip();
    }
  }
  return attribute;
}

Node read_node(Reader message, int depth) {
  Node node;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes_field(1):
        node.inputs.push_back(message.get_string());
        break;
      case bytes_field(2):
        node.outputs.push_back(message.get_string());
        break;
      case bytes_field(4):
        node.op = message.get_string();
        break;
      case bytes_field(5):
        node.attributes.push_back(read_attribute(message.get_message(), depth));
        break;
      default:
        message.skip();
    }
  }
  return node;
}

Graph read_graph(Reader message, int depth) {
  expect(depth <= kDeepestBody);
  Graph graph;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes_field(1):
        graph.nodes.push_back(read_node(message.get_message(), depth));
        break;
      case bytes_field(5):
        graph.arrays.push_back(read_array(message.get_message()));
        break;
      case bytes_field(11):
        graph.inputs.push_back(read_input(message.get_message()));
        break;
      case bytes_field(12):
        graph.outputs.push_back(read_input(message.get_message()).name);
        break;
      default:
        message.skip();
    }
  }
  return graph;
}

// Fields are finished before they are added, since protozero leaves out an empty nested message.
template <class Fill>
std::string message_of(const Fill& fill) {
  std::string bytes;
  Writer message(bytes);
  fill(message);
  return bytes;
}

std::string wrapped(uint32_t tag, const std::string& field) {
  return message_of([&](Writer& message) { message.add_bytes(tag, field); });
}

std::string array_message(const Array& array) {
  return message_of([&](Writer& message) {
    for (const int64_t size : array.dims) {
      message.add_int64(1, size);
    }
    message.add_int32(2, static_cast<int32_t>(array.dtype));
    message.add_string(8, array.name);
    message.add_bytes(9, array.bytes);
  });
}

/// Equal sizes get one name, as they must for patterns to be recognised.
std::string shape_message(const Input& input, const Ints& dims) {
  std::string shape;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    shape += wrapped(1, input.is_symbolic(axis)
                            ? wrapped(2, "n" + std::to_string(dims[axis]))
                            : message_of([&](Writer& size) { size.add_int64(1, dims[axis]); }));
  }
  return shape;
}

/// A body's input has no array, and gets its type from the node.
std::string input_message(const Input& input, const Array* array) {
  if (array == nullptr) {
    return wrapped(1, input.name);
  }
  const std::string type = message_of([&](Writer& message) {
    message.add_int32(1, static_cast<int32_t>(array->dtype));
    if (input.has_rank) {
      message.add_bytes(2, shape_message(input, array->dims));
    }
  });
  return wrapped(1, input.name) + wrapped(2, wrapped(1, type));
}

std::string graph_message(const Graph& graph, bool with_inputs);

std::string attribute_message(const Attribute& attribute) {
  return message_of([&](Writer& message) {
    const bool is_list = attribute.type >= Attribute::Type::kFloats;
    message.add_string(1, attribute.name);
    for (const float real : attribute.reals) {
      message.add_float(is_list ? 7 : 2, real);
    }
    for (const int64_t integer : attribute.integers) {
      message.add_int64(is_list ? 8 : 3, integer);
    }
    for (const std::string& text : attribute.texts) {
      message.add_bytes(is_list ? 9 : 4, text);
    }
    for (const Array& array : attribute.arrays) {
      message.add_bytes(5, array_message(array));
    }
    for (const Graph& body : attribute.graphs) {
      message.add_bytes(6, graph_message(body, true));
    }
    message.add_int32(20, static_cast<int32_t>(attribute.type));
  });
}

std::string node_message(const Node& node) {
  std::string bytes = wrapped(4, node.op);
  for (const std::string& input : node.inputs) {
    bytes += wrapped(1, input);
  }
  for (const std::string& output : node.outputs) {
    bytes += wrapped(2, output);
  }
  for (const Attribute& attribute : node.attributes) {
    bytes += wrapped(5, attribute_message(attribute));
  }
  return bytes;
}

std::string graph_message(const Graph& graph, bool with_inputs) {
  std::string bytes;
  for (const Node& node : graph.nodes) {
    bytes += wrapped(1, node_message(node));
  }
  for (const Array& array : graph.arrays) {
    const auto is_its_input = [&](const Input& input) { return input.name == array.name; };
    if (with_inputs || std::none_of(graph.inputs.begin(), graph.inputs.end(), is_its_input)) {
      bytes += wrapped(5, array_message(array));
    }
  }
  for (const Input& input : graph.inputs) {
    bytes += wrapped(11, input_message(input, graph.find_array(input.name)));
  }
  for (const std::string& output : graph.outputs) {
    bytes += wrapped(12, wrapped(1, output));
  }
  return bytes;
}

std::string model_message(const Case& whole, bool with_inputs) {
  constexpr int64_t kIrVersion = 10;
  return message_of([&](Writer& message) {
    message.add_int64(1, kIrVersion);
    message.add_bytes(7, graph_message(whole.graph, with_inputs));
    message.add_bytes(8, message_of([&](Writer& opset) { opset.add_int64(2, whole.opset); }));
  });
}

}  // namespace

bool fits_a_case(const Ints& dims) {
  constexpr double kMostElements = 1 << 16;
  double bound = 1;
  for (const int64_t size : dims) {
    bound *= size < 0 ? HUGE_VAL : static_cast<double>(std::max<int64_t>(size, 1));
  }
  const bool is_empty = std::count(dims.begin(), dims.end(), 0) > 0;
  return bound <= (is_empty ? 0x1p62 : kMostElements);
}

void Array::resize(Ints new_dims) {
  const std::string pattern = bytes.empty() ? std::string(1, '\0') : bytes;
  dims = std::move(new_dims);
  const size_t length = byte_count(dtype, size());
  while (bytes.size() < length) {
    bytes += pattern;
  }
  bytes.resize(length);
}

void Array::convert(DType new_dtype) {
  std::string converted(byte_count(new_dtype, size()), '\0');
  for (int64_t index = 0, count = size(); index < count; ++index) {
    write_element(new_dtype, converted.data(), index,
                  read_element<double>(dtype, bytes.data(), index));
  }
  dtype = new_dtype;
  bytes = std::move(converted);
}

const Array* Graph::find_array(std::string_view name) const {
  const auto found = std::find_if(arrays.begin(), arrays.end(),
                                  [name](const Array& array) { return array.name == name; });
  return found != arrays.end() ? &*found : nullptr;
}

std::vector<Graph*> Graph::with_bodies() {
  std::vector<Graph*> all{this};
  for (size_t next = 0; next < all.size(); ++next) {
    for (Node& node : all[next]->nodes) {
      for (Attribute& attribute : node.attributes) {
        for (Graph& body : attribute.graphs) {
          all.push_back(&body);
        }
      }
    }
  }
  return all;
}

std::optional<Case> Case::read(std::string_view bytes) {
  try {
    Reader graph(bytes.data(), bytes.size());
    Reader opset = graph;
    expect(enter(graph, 7) && enter(opset, 8) && opset.next(2, protozero::pbf_wire_type::varint));
    return Case{opset.get_int64(), read_graph(graph, 0)};
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
}

std::string Case::write() const {
  return model_message(*this, true);
}

std::string Case::write_model() const {
  return model_message(*this, false);
}

}  // namespace tenon::fuzz

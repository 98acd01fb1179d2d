// The numbers in the switches below are the field numbers of onnx.proto and onnx-data.proto.
#include "proto.hpp"

#include <bit>
#include <cstring>
#include <protozero/pbf_reader.hpp>

namespace tenon::onnx {
namespace {

static_assert(std::endian::native == std::endian::little);

using Wire = protozero::pbf_wire_type;

/// A list that grows has room for up to twice its items.
constexpr uint64_t kGrowth = 2;
/// The most that a field of two bytes becomes, as an item of a list or of a map.
constexpr uint64_t kBytesOfField = 80;
constexpr uint64_t kBytesOfNumber = kGrowth * sizeof(int64_t);

[[noreturn]] void damaged(const std::string& cause) {
  invalid("the file is damaged or is not ONNX: " + cause);
}

/// One field of a message. Its getters check the wire type, which protozero only asserts.
class Field {
 public:
  explicit Field(protozero::pbf_reader& reader) : number_(reader.tag()), wire_(reader.wire_type()) {
    const char* start = reader.data().data();
    if (wire_ == Wire::varint) {
      integer_ = reader.get_int64();
    } else if (wire_ == Wire::length_delimited) {
      const protozero::data_view view = reader.get_view();
      text_ = {view.data(), view.size()};
    } else {
      reader.skip();
      text_ = {start, reader.data().data()};
    }
  }

  uint32_t number() const { return number_; }
  bool is_number() const { return wire_ != Wire::length_delimited; }

  int64_t integer() const {
    expect(wire_ == Wire::varint);
    return integer_;
  }

  std::string_view text() const {
    expect(wire_ == Wire::length_delimited);
    return text_;
  }

  Bytes bytes() const { return std::as_bytes(std::span(text())); }

  /// One number of this width, or a packed run of them.
  Bytes fixed_run(size_t width) const {
    expect(wire_ != Wire::varint && text_.size() % width == 0);
    return std::as_bytes(std::span(text_));
  }

  float real() const {
    expect(wire_ == Wire::fixed32);
    float value = 0;
    std::memcpy(&value, text_.data(), sizeof value);
    return value;
  }

  // A repeated field may be packed or not.
  void append_to(Ints& list, Limits& limits) const {
    if (wire_ == Wire::varint) {
      list.push_back(integer_);
      return;
    }
    const char* next = text().data();
    const char* const end = next + text_.size();
    while (next != end) {
      limits.hold(kBytesOfNumber);
      list.push_back(static_cast<int64_t>(protozero::decode_varint(&next, end)));
    }
  }

  void append_to(Floats& list, Limits& limits) const {
    const Bytes run = fixed_run(sizeof(float));
    limits.hold(kGrowth * run.size());
    const size_t before = list.size();
    list.resize(before + run.size() / sizeof(float));
    std::copy(run.begin(), run.end(), reinterpret_cast<std::byte*>(list.data() + before));
  }

 private:
  void expect(bool condition) const {
    if (!condition) {
      damaged("field " + std::to_string(number_) + " of a message has the wrong type");
    }
  }

  uint32_t number_;
  Wire wire_;
  int64_t integer_ = 0;
  std::string_view text_;
};

template <class Visit>
void for_each_field(Bytes message, Visit visit) {
  protozero::pbf_reader reader(reinterpret_cast<const char*>(message.data()), message.size());
  try {
    while (reader.next()) {
      visit(Field(reader));
    }
  } catch (const protozero::end_of_buffer_exception&) {
    invalid("the file is truncated or damaged: it ends in the middle of a field");
  } catch (const protozero::exception&) {
    damaged("it is not valid protobuf");
  }
}

/// For a message whose repeated fields are kept.
template <class Visit>
void for_each_field(Bytes message, Limits& limits, Visit visit) {
  for_each_field(message, [&](const Field& field) {
    limits.hold(field.is_number() ? kBytesOfNumber : kBytesOfField);
    visit(field);
  });
}

std::string_view canonical_domain(std::string_view domain) {
  return domain == "ai.onnx" ? "" : domain;
}

void add_opset(Bytes bytes, Opsets& opsets) {
  std::string_view domain;
  int64_t version = 0;
  for_each_field(bytes, [&](const Field& field) {
    if (field.number() == 1) {
      domain = canonical_domain(field.text());
    } else if (field.number() == 2) {
      version = field.integer();
    }
  });
  opsets[domain] = version;
}

void add_entry(Bytes bytes, std::map<std::string_view, std::string_view>& entries) {
  std::string_view key;
  std::string_view value;
  for_each_field(bytes, [&](const Field& field) {
    if (field.number() == 1) {
      key = field.text();
    } else if (field.number() == 2) {
      value = field.text();
    }
  });
  entries[key] = value;
}

DimensionProto parse_dimension(Bytes bytes) {
  DimensionProto dimension;
  for_each_field(bytes, [&](const Field& field) {
    if (field.number() == 1) {
      dimension.value = field.integer();
    } else if (field.number() == 2) {
      dimension.param = field.text();
    }
  });
  return dimension;
}

std::vector<DimensionProto> parse_shape(Bytes bytes, Limits limits) {
  std::vector<DimensionProto> shape;
  for_each_field(bytes, limits, [&](const Field& field) {
    if (field.number() == 1) {
      shape.push_back(parse_dimension(field.bytes()));
    }
  });
  return shape;
}

void read_tensor_type(Bytes bytes, const Limits& limits, TypeProto& type) {
  for_each_field(bytes, [&](const Field& field) {
    if (field.number() == 1) {
      type.elem_type = field.integer();
    } else if (field.number() == 2) {
      type.shape = parse_shape(field.bytes(), limits);
    }
  });
}

/// The TypeProto inside a sequence's or an optional's, or the values of a sparse tensor.
Bytes first_field_of(Bytes container) {
  Bytes element;
  for_each_field(container, [&](const Field& field) {
    if (field.number() == 1) {
      element = field.bytes();
    }
  });
  return element;
}

void read_type(Bytes bytes, const Limits& limits, TypeProto& type) {
  for_each_field(bytes, [&](const Field& field) {
    const bool is_sequence = field.number() == 4;
    const bool is_optional = field.number() == 9;
    if (field.number() == 1) {
      read_tensor_type(field.bytes(), limits, type);
    } else if (field.number() == 5) {
      type.other = "a map";
    } else if (field.number() == 8) {
      type.other = "a sparse tensor";
    } else if (is_sequence || is_optional) {
      if (type.sequence || (is_optional && type.optional)) {
        type.other = "a nested sequence or optional";
        return;
      }
      type.sequence = is_sequence;
      type.optional |= is_optional;
      read_type(first_field_of(field.bytes()), limits, type);
    }
  });
}

ValueInfoProto parse_value_info(Bytes bytes) {
  ValueInfoProto value;
  for_each_field(bytes, [&](const Field& field) {
    if (field.number() == 1) {
      value.name = field.text();
    } else if (field.number() == 2) {
      value.type = field.bytes();
    }
  });
  return value;
}

/// Where a message lies among the subgraphs.
struct Level {
  Level deeper() const { return {limits, depth + 1}; }
  /// Two bytes of a file are enough to ask for one of these.
  template <class Message>
  Message create() const {
    limits.inflate(sizeof(Message), "its nodes");
    limits.hold(kGrowth * sizeof(Message));
    return {};
  }

  Limits& limits;
  uint64_t depth = 0;
};

GraphProto parse_graph(Bytes bytes, Level level);

/// Reads one of the fields that hold an attribute's value, and returns the type that it implies.
AttributeProto::Type read_attribute_value(const Field& field, Level level, AttributeProto& into) {
  using Type = AttributeProto::Type;
  switch (field.number()) {
    case 2:
      into.real = field.real();
      return Type::kFloat;
    case 3:
      into.integer = field.integer();
      return Type::kInt;
    case 4:
      into.text = field.text();
      return Type::kString;
    case 5:
      into.message = field.bytes();
      return Type::kTensor;
    case 6:
      into.graph = std::make_shared<GraphProto>(parse_graph(field.bytes(), level.deeper()));
      return Type::kGraph;
    case 7:
      field.append_to(into.reals, level.limits);
      return Type::kFloats;
    case 8:
      field.append_to(into.integers, level.limits);
      return Type::kInts;
    case 9:
      into.texts.push_back(field.text());
      return Type::kStrings;
    case 14:
      into.message = field.bytes();
      return Type::kType;
    case 22:
      into.message = field.bytes();
      return Type::kSparseTensor;
    default:
      return Type::kUndefined;
  }
}

AttributeProto parse_attribute(Bytes bytes, Level level) {
  using Type = AttributeProto::Type;
  auto attribute = level.create<AttributeProto>();
  attribute.encoded_bytes = bytes.size();
  for_each_field(bytes, level.limits, [&](const Field& field) {
    if (field.number() == 1) {
      attribute.name = field.text();
    } else if (field.number() == 20) {
      attribute.type = static_cast<Type>(field.integer());
    } else if (field.number() == 21) {
      attribute.reference = field.text();
    } else {
      // The oldest files do not state the type.
      const Type implied = read_attribute_value(field, level, attribute);
      attribute.type = attribute.type == Type::kUndefined ? implied : attribute.type;
    }
  });
  return attribute;
}

NodeProto parse_node(Bytes bytes, Level level) {
  auto node = level.create<NodeProto>();
  for_each_field(bytes, level.limits, [&](const Field& field) {
    switch (field.number()) {
      case 1:
        node.inputs.push_back(field.text());
        break;
      case 2:
        node.outputs.push_back(field.text());
        break;
      case 3:
        node.name = field.text();
        break;
      case 4:
        node.op_type = field.text();
        break;
      case 5:
        node.attributes.push_back(parse_attribute(field.bytes(), level));
        break;
      case 7:
        node.domain = canonical_domain(field.text());
        break;
      case 8:
        node.overload = field.text();
        break;
      default:
        break;
    }
  });
  return node;
}

GraphProto parse_graph(Bytes bytes, Level level) {
  level.limits.check_depth(level.depth, "subgraphs");
  auto graph = level.create<GraphProto>();
  graph.encoded_bytes = bytes.size();
  for_each_field(bytes, level.limits, [&](const Field& field) {
    switch (field.number()) {
      case 1:
        graph.nodes.push_back(parse_node(field.bytes(), level));
        break;
      case 2:
        graph.name = field.text();
        break;
      case 5:
        graph.initializers.push_back(field.bytes());
        break;
      case 10:
        graph.doc_string = field.text();
        break;
      case 11:
        graph.inputs.push_back(parse_value_info(field.bytes()));
        break;
      case 12:
        graph.outputs.push_back(parse_value_info(field.bytes()).name);
        break;
      case 15:
        graph.sparse_initializers.push_back(field.bytes());
        break;
      default:
        break;
    }
  });
  return graph;
}

FunctionProto parse_function(Bytes bytes, Level level) {
  auto function = level.create<FunctionProto>();
  function.encoded_bytes = bytes.size();
  for_each_field(bytes, level.limits, [&](const Field& field) {
    switch (field.number()) {
      case 1:
        function.name = field.text();
        break;
      case 4:
        function.inputs.push_back(field.text());
        break;
      case 5:
        function.outputs.push_back(field.text());
        break;
      case 7:
        function.nodes.push_back(parse_node(field.bytes(), level));
        break;
      case 9:
        add_opset(field.bytes(), function.opsets);
        break;
      case 10:
        function.domain = canonical_domain(field.text());
        break;
      case 11:
        function.defaults.push_back(parse_attribute(field.bytes(), level));
        break;
      case 13:
        function.overload = field.text();
        break;
      default:
        break;
    }
  });
  return function;
}

}  // namespace

void invalid(const std::string& message) {
  throw Error(TENON_ERROR_INVALID_MODEL, message);
}

void unsupported(const std::string& message) {
  throw Error(TENON_ERROR_UNSUPPORTED, message);
}

std::string quoted(std::string_view name) {
  return "'" + std::string(name) + "'";
}

bool starts_like_model(Bytes bytes) noexcept {
  if (bytes.empty()) {
    return false;
  }
  const auto key = static_cast<uint32_t>(bytes.front());
  const uint32_t number = key >> 3;
  const bool is_version = number == 1 || number == 5;
  const Wire expected = is_version ? Wire::varint : Wire::length_delimited;
  // Fields are written in the order of their numbers, and the graph's is 7.
  if (number < 1 || number > 7 || static_cast<Wire>(key & 7) != expected) {
    return false;
  }
  // Other formats begin with a length that looks like a version's key, but no key follows it.
  const auto last = std::find_if(bytes.begin() + 1, bytes.end(),
                                 [](std::byte byte) { return byte < std::byte{0x80}; });
  if (!is_version || bytes.end() - last < 2) {
    return true;
  }
  const auto next = static_cast<uint32_t>(last[1]);
  const auto wire = static_cast<Wire>(next & 7);
  return next >> 3 != 0 && (wire == Wire::varint || wire == Wire::length_delimited);
}

ModelProto parse_model(Bytes bytes, Limits& limits) {
  ModelProto model;
  for_each_field(bytes, limits, [&](const Field& field) {
    switch (field.number()) {
      case 1:
        model.ir_version = field.integer();
        break;
      case 2:
        model.producer_name = field.text();
        break;
      case 3:
        model.producer_version = field.text();
        break;
      case 4:
        model.domain = field.text();
        break;
      case 5:
        model.model_version = field.integer();
        break;
      case 6:
        model.doc_string = field.text();
        break;
      case 7:
        model.graph = parse_graph(field.bytes(), {limits});
        break;
      case 8:
        add_opset(field.bytes(), model.opsets);
        break;
      case 14:
        add_entry(field.bytes(), model.metadata_props);
        break;
      case 25:
        model.functions.push_back(parse_function(field.bytes(), {limits}));
        break;
      default:
        break;
    }
  });
  return model;
}

TensorProto parse_tensor(Bytes bytes, Limits limits) {
  TensorProto tensor;
  for_each_field(bytes, limits, [&](const Field& field) {
    switch (field.number()) {
      case 1:
        field.append_to(tensor.dims, limits);
        break;
      case 2:
        tensor.data_type = field.integer();
        break;
      case 4:
        tensor.float_runs.push_back(field.fixed_run(sizeof(float)));
        break;
      case 5:
      case 7:
      case 11:
        field.append_to(tensor.integers, limits);
        break;
      case 8:
        tensor.name = field.text();
        break;
      case 9:
        tensor.raw_data = field.bytes();
        break;
      case 10:
        tensor.float_runs.push_back(field.fixed_run(sizeof(double)));
        break;
      case 13:
        add_entry(field.bytes(), tensor.external_data);
        break;
      case 14:
        tensor.external = field.integer() == 1;
        break;
      default:
        break;
    }
  });
  return tensor;
}

SparseTensorProto parse_sparse_tensor(Bytes bytes, Limits limits) {
  SparseTensorProto tensor;
  for_each_field(bytes, limits, [&](const Field& field) {
    if (field.number() == 1) {
      tensor.values = parse_tensor(field.bytes(), limits);
    } else if (field.number() == 2) {
      tensor.indices = parse_tensor(field.bytes(), limits);
    } else if (field.number() == 3) {
      field.append_to(tensor.dims, limits);
    }
  });
  return tensor;
}

std::string_view tensor_name(Bytes tensor) {
  std::string_view name;
  for_each_field(tensor, [&](const Field& field) {
    if (field.number() == 8) {
      name = field.text();
    }
  });
  return name;
}

std::string_view sparse_tensor_name(Bytes tensor) {
  return tensor_name(first_field_of(tensor));
}

TypeProto parse_type(Bytes bytes, const Limits& limits) {
  TypeProto type;
  read_type(bytes, limits, type);
  return type;
}

ContainerProto parse_container(Bytes bytes, Limits limits) {
  ContainerProto container;
  for_each_field(bytes, limits, [&](const Field& field) {
    if (field.number() == 3) {
      container.tensors.push_back(field.bytes());
    } else if (field.number() == 5) {
      container.sequences.push_back(field.bytes());
    } else if (field.number() >= 4 && field.number() <= 7) {
      unsupported("sequences and optionals of maps, sparse tensors or optionals are not supported");
    }
  });
  return container;
}

}  // namespace tenon::onnx

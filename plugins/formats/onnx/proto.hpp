// ONNX's protobuf messages, with the fields that matter to inference. All point into the file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "limits.hpp"

namespace tenon::onnx {

using formats::Limits;

using Bytes = std::span<const std::byte>;
using Ints = std::vector<int64_t>;
using Floats = std::vector<float>;
using Strings = std::vector<std::string>;
using Names = std::vector<std::string_view>;
/// Versions by domain; the standard domain is "".
using Opsets = std::map<std::string_view, int64_t>;

[[noreturn]] void invalid(const std::string& message);
[[noreturn]] void unsupported(const std::string& message);
std::string quoted(std::string_view name);

struct TensorProto {
  std::string_view name;
  int64_t data_type = 0;
  Ints dims;
  std::optional<Bytes> raw_data;
  /// The runs of float_data or double_data, which are little-endian like raw_data.
  std::vector<Bytes> float_runs;
  /// int32_data, int64_data or uint64_data.
  Ints integers;
  bool external = false;
  std::map<std::string_view, std::string_view> external_data;
};

struct SparseTensorProto {
  TensorProto values;
  TensorProto indices;
  Ints dims;
};

struct DimensionProto {
  int64_t value = TENON_UNKNOWN;
  std::string_view param;
};

/// A TypeProto, flattened: a tensor or a sequence of tensors, either perhaps optional.
struct TypeProto {
  int64_t elem_type = 0;
  std::optional<std::vector<DimensionProto>> shape;
  bool sequence = false;
  bool optional = false;
  /// What it is, when it is none of those: "a map".
  std::string_view other;
};

struct ValueInfoProto {
  std::string_view name;
  Bytes type;
};

struct GraphProto;

struct AttributeProto {
  enum class Type {
    kUndefined = 0,
    kFloat = 1,
    kInt = 2,
    kString = 3,
    kTensor = 4,
    kGraph = 5,
    kFloats = 6,
    kInts = 7,
    kStrings = 8,
    kSparseTensor = 11,
    kType = 13,
  };

  std::string_view name;
  /// In a function: the caller's attribute that gives this one its value.
  std::string_view reference;
  Type type = Type::kUndefined;
  float real = 0;
  int64_t integer = 0;
  std::string_view text;
  Floats reals;
  Ints integers;
  Names texts;
  /// A tensor, a sparse tensor or a type, not parsed yet.
  Bytes message;
  std::shared_ptr<const GraphProto> graph;
  /// Here and below, the length of the whole message.
  size_t encoded_bytes = 0;
};

struct NodeProto {
  std::string_view name;
  std::string_view domain;
  std::string_view op_type;
  std::string_view overload;
  Names inputs;
  Names outputs;
  std::vector<AttributeProto> attributes;
};

struct GraphProto {
  std::string_view name;
  std::string_view doc_string;
  std::vector<NodeProto> nodes;
  std::vector<Bytes> initializers;
  std::vector<Bytes> sparse_initializers;
  std::vector<ValueInfoProto> inputs;
  Names outputs;
  size_t encoded_bytes = 0;
};

struct FunctionProto {
  std::string_view name;
  std::string_view domain;
  std::string_view overload;
  Names inputs;
  Names outputs;
  std::vector<AttributeProto> defaults;
  std::vector<NodeProto> nodes;
  Opsets opsets;
  size_t encoded_bytes = 0;
};

struct ModelProto {
  int64_t ir_version = 0;
  int64_t model_version = 0;
  std::string_view producer_name;
  std::string_view producer_version;
  std::string_view domain;
  std::string_view doc_string;
  std::map<std::string_view, std::string_view> metadata_props;
  Opsets opsets;
  std::optional<GraphProto> graph;
  std::vector<FunctionProto> functions;
};

/// A SequenceProto or an OptionalProto; the two number their fields alike.
struct ContainerProto {
  std::vector<Bytes> tensors;
  std::vector<Bytes> sequences;
};

/// Whether the first field is one that a ModelProto has.
bool starts_like_model(Bytes bytes) noexcept;

// These throw for bytes that are not protobuf.
ModelProto parse_model(Bytes bytes, Limits& limits);
// The results of these are not kept for long, so they leave the caller's limits as they were.
TensorProto parse_tensor(Bytes bytes, Limits limits);
SparseTensorProto parse_sparse_tensor(Bytes bytes, Limits limits);
TypeProto parse_type(Bytes bytes, const Limits& limits);
ContainerProto parse_container(Bytes bytes, Limits limits);

std::string_view tensor_name(Bytes tensor);
std::string_view sparse_tensor_name(Bytes tensor);

}  // namespace tenon::onnx

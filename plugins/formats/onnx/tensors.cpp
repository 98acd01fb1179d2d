#include "tensors.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "support/bounds.hpp"

namespace tenon::onnx {
namespace {

std::string label_of(const TensorProto& tensor) {
  return tensor.name.empty() ? "a tensor" : "tensor " + quoted(tensor.name);
}

size_t checked_byte_count(DType dtype, const Ints& dims, const std::string& label) {
  int64_t bound = 1;
  for (const int64_t size : dims) {
    if (size < 0 || size > kMaxElements / bound) {
      invalid(label + " has the impossible size " + std::to_string(size));
    }
    bound *= std::max<int64_t>(size, 1);
  }
  return byte_count(dtype, element_count(dims));
}

std::optional<uint64_t> external_number(const TensorProto& tensor, std::string_view key) {
  const auto entry = tensor.external_data.find(key);
  if (entry == tensor.external_data.end()) {
    return std::nullopt;
  }
  const std::string_view text = entry->second;
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    invalid(label_of(tensor) + " has the external " + std::string(key) + " " + quoted(text));
  }
  return number;
}

Bytes external_bytes(const TensorProto& tensor, size_t expected, const plugin::Import& file) {
  const auto location = tensor.external_data.find("location");
  if (location == tensor.external_data.end()) {
    invalid(label_of(tensor) + " is stored externally, but names no file");
  }
  const Bytes whole = file.map(std::string(location->second));
  const uint64_t offset = external_number(tensor, "offset").value_or(0);
  const uint64_t stated = external_number(tensor, "length").value_or(0);
  const uint64_t length = stated > 0 ? stated : expected;
  if (offset > whole.size() || length > whole.size() - offset) {
    invalid(label_of(tensor) + " needs " + std::to_string(length) + " bytes at offset " +
            std::to_string(offset) + " of " + quoted(location->second) + ", which has only " +
            std::to_string(whole.size()));
  }
  return whole.subspan(offset, length);
}

/// Each number holds the bits of one element, or of one byte of packed elements.
std::vector<std::byte> narrowed(const Ints& numbers, DType dtype) {
  const size_t width = byte_count(dtype, 1);
  std::vector<std::byte> bytes(numbers.size() * width);
  for (size_t index = 0; index < numbers.size(); ++index) {
    const int64_t number = dtype == DType::kBool ? int64_t{numbers[index] != 0} : numbers[index];
    std::memcpy(&bytes[index * width], &number, width);
  }
  return bytes;
}

/// Where each stored element of a sparse tensor lies in the dense one.
Ints dense_positions(const Elements& indices, const Ints& dims, size_t count,
                     const std::string& label) {
  const Ints sizes = indices.dims.size() == 2 ? dims : Ints{element_count(dims)};
  if (indices.dtype != DType::kInt64 ||
      static_cast<size_t>(element_count(indices.dims)) != count * sizes.size()) {
    invalid(label + " does not have one int64 index for each of its values");
  }
  const std::byte* next = indices.bytes().data();
  Ints positions(count, 0);
  for (int64_t& position : positions) {
    for (const int64_t size : sizes) {
      int64_t index = 0;
      std::memcpy(&index, next, sizeof index);
      next += sizeof index;
      if (index < 0 || index >= size) {
        invalid(label + " has the index " + std::to_string(index) + ", which is out of range");
      }
      position = position * size + index;
    }
  }
  return positions;
}

}  // namespace

Elements Elements::copied() const {
  Elements copy{dtype, dims, {}, {bytes().begin(), bytes().end()}};
  if (dtype == DType::kBool) {
    for (std::byte& element : copy.owned) {
      element = std::min(element, std::byte{1});
    }
  }
  return copy;
}

DType checked_dtype(int64_t data_type, const std::string& holder) {
  constexpr int64_t kString = 8;
  constexpr int64_t kComplex64 = 14;
  constexpr int64_t kComplex128 = 15;
  if (data_type <= 0) {
    invalid(holder + " has no element type");
  }
  if (data_type == kString) {
    unsupported(holder + " has the type string, which is not supported");
  }
  if (data_type == kComplex64 || data_type == kComplex128) {
    unsupported(holder + " has a complex type, which is not supported");
  }
  if (data_type >= static_cast<int64_t>(kDTypeInfo.size())) {
    unsupported(holder + " has the unknown element type " + std::to_string(data_type));
  }
  return static_cast<DType>(data_type);
}

Elements read_tensor(const TensorProto& tensor, const plugin::Import& file) {
  const std::string label = label_of(tensor);
  Elements elements{checked_dtype(tensor.data_type, label), tensor.dims};
  const size_t expected = checked_byte_count(elements.dtype, elements.dims, label);
  if (tensor.external) {
    elements.mapped = external_bytes(tensor, expected, file);
  } else if (tensor.raw_data && !tensor.raw_data->empty()) {
    elements.mapped = *tensor.raw_data;
  } else if (tensor.float_runs.size() == 1) {
    elements.mapped = tensor.float_runs.front();
  } else {
    elements.owned = narrowed(tensor.integers, elements.dtype);
    for (const Bytes run : tensor.float_runs) {
      elements.owned.insert(elements.owned.end(), run.begin(), run.end());
    }
  }
  if (elements.bytes().size() != expected) {
    invalid(label + " has " + std::to_string(elements.bytes().size()) +
            " bytes of data, but its type and shape need " + std::to_string(expected));
  }
  return elements;
}

Elements read_sparse_tensor(const SparseTensorProto& tensor, const plugin::Import& file,
                            Limits& limits) {
  const std::string label = "sparse tensor " + quoted(tensor.values.name);
  const Elements values = read_tensor(tensor.values, file);
  const size_t dense_bytes = checked_byte_count(values.dtype, tensor.dims, label);
  if (bits_of(values.dtype) < 8) {
    unsupported(label + " has elements narrower than a byte");
  }
  // Its values count too, since any number of tensors may share them in an external file.
  limits.inflate(std::max(dense_bytes, values.bytes().size()), label);
  limits.hold(dense_bytes);
  const std::vector<std::byte> stored = values.copied().owned;
  Elements dense{values.dtype, tensor.dims, {}, std::vector<std::byte>(dense_bytes)};
  const size_t width = byte_count(values.dtype, 1);
  const size_t count = stored.size() / width;
  if (count == 0) {
    return dense;
  }
  const Ints positions =
      dense_positions(read_tensor(tensor.indices, file), tensor.dims, count, label);
  for (size_t index = 0; index < count; ++index) {
    std::memcpy(&dense.owned[positions[index] * width], &stored[index * width], width);
  }
  return dense;
}

}  // namespace tenon::onnx

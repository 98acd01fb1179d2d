#include "tools/cli/npy.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "tools/cli/elements.hpp"

namespace tenon::cli {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr size_t kNpyAlignment = 64;

struct NpyType {
  std::string_view code;
  DType dtype;
};

constexpr std::array<NpyType, 12> kNpyTypes{{
    {"b1", DType::kBool},
    {"i1", DType::kInt8},
    {"i2", DType::kInt16},
    {"i4", DType::kInt32},
    {"i8", DType::kInt64},
    {"u1", DType::kUint8},
    {"u2", DType::kUint16},
    {"u4", DType::kUint32},
    {"u8", DType::kUint64},
    {"f2", DType::kFloat16},
    {"f4", DType::kFloat32},
    {"f8", DType::kFloat64},
}};

struct NpyHeader {
  DType dtype = DType::kUndefined;
  bool big_endian = false;
  bool fortran_order = false;
  std::vector<int64_t> dims;
};

/// Empty for a type that NumPy lacks.
std::string_view npy_code_of(DType dtype) {
  for (const NpyType& type : kNpyTypes) {
    if (type.dtype == dtype) {
      return type.code;
    }
  }
  return {};
}

std::string_view take_bytes(std::string_view& bytes, size_t count) {
  if (count > bytes.size()) {
    bad_input("the file ends inside its .npy header");
  }
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

/// The text after a key of the header, which is a Python dictionary.
std::string_view after_key(std::string_view dictionary, std::string_view key) {
  const size_t colon = dictionary.find(':', dictionary.find(key));
  const std::string_view rest =
      colon == std::string_view::npos ? "" : trim(dictionary.substr(colon + 1));
  if (rest.empty()) {
    bad_input("the .npy header has no '{}'", key);
  }
  return rest;
}

void parse_npy_type(std::string_view text, NpyHeader& header) {
  if (text.front() == '[') {
    bad_input("the array has named fields; it must be of one numeric type");
  }
  const std::string_view descr = text.substr(1, text.find(text.front(), 1) - 1);
  const std::string_view code =
      descr.substr(std::min(descr.find_first_not_of("<>|="), descr.size()));
  for (const NpyType& type : kNpyTypes) {
    if (type.code == code) {
      header.dtype = type.dtype;
      header.big_endian = descr.starts_with('>');
      return;
    }
  }
  bad_input("NumPy's type '{}' is not bool, an integer or a float of up to 64 bits", descr);
}

std::vector<int64_t> parse_npy_shape(std::string_view text) {
  const size_t end = text.find(')');
  if (text.front() != '(' || end == std::string_view::npos) {
    bad_input("the shape in the .npy header is damaged");
  }
  std::vector<std::string> parts = split(text.substr(1, end - 1), ',');
  if (trim(parts.back()).empty()) {
    parts.pop_back();
  }
  std::vector<int64_t> dims;
  for (const std::string& part : parts) {
    const auto size = parse_integer(part.substr(0, part.find('L')));  // Python 2 wrote 3L
    if (!size || *size < 0) {
      bad_input("the shape in the .npy header has the size '{}'", trim(part));
    }
    dims.push_back(*size);
  }
  return dims;
}

NpyHeader take_npy_header(std::string_view& bytes) {
  take_bytes(bytes, kNpyMagic.size());
  const int version = static_cast<uint8_t>(take_bytes(bytes, 2).front());
  if (version < 1 || version > 3) {
    bad_input("the file is .npy version {}; versions 1 to 3 can be read", version);
  }
  const std::string_view length_bytes = take_bytes(bytes, version == 1 ? 2 : 4);
  uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  const std::string_view dictionary = take_bytes(bytes, length);

  NpyHeader header;
  parse_npy_type(after_key(dictionary, "descr"), header);
  header.fortran_order = after_key(dictionary, "fortran_order").starts_with("True");
  header.dims = parse_npy_shape(after_key(dictionary, "shape"));
  return header;
}

void check_npy_size(const NpyHeader& header, size_t available) {
  double needed = bits_of(header.dtype) / 8.0;  // in a double, no product wraps around
  for (const int64_t size : header.dims) {
    needed *= static_cast<double>(size);
  }
  if (!(needed <= static_cast<double>(available))) {
    bad_input("the file is cut short: {}{} needs {:.0f} bytes, but there are {}",
              name_of(header.dtype), dims_text(header.dims), needed, available);
  }
}

int64_t fortran_index(int64_t index, std::span<const int64_t> dims) {
  int64_t result = 0;
  for (size_t axis = dims.size(); axis-- > 0;) {
    result = result * dims[axis] + index % dims[axis];
    index /= dims[axis];
  }
  return result;
}

std::string npy_header_for(DType dtype, std::span<const int64_t> dims) {
  std::string shape;
  for (const int64_t size : dims) {
    shape += fmt::format("{},", size);
  }
  std::string dictionary = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({})}}",
                                       bits_of(dtype) == 8 ? '|' : '<', npy_code_of(dtype), shape);
  std::string header = std::string(kNpyMagic) + '\1' + '\0';
  const size_t unpadded = header.size() + sizeof(uint16_t) + dictionary.size() + 1;
  dictionary.append((kNpyAlignment - unpadded % kNpyAlignment) % kNpyAlignment, ' ');
  dictionary += '\n';
  header += static_cast<char>(dictionary.size() & 0xff);
  header += static_cast<char>(dictionary.size() >> 8);
  return header + dictionary;
}

}  // namespace

bool is_npy(std::string_view bytes) {
  return bytes.starts_with(kNpyMagic);
}

Value decode_npy(std::string_view bytes) {
  const NpyHeader header = take_npy_header(bytes);
  check_npy_size(header, bytes.size());
  Value value = Value::allocate(header.dtype, header.dims);
  const TensorView tensor = value.view();

  const int64_t width = bits_of(header.dtype) / 8;
  const int64_t count = tensor.size();
  for (int64_t index = 0; index < count; ++index) {
    const int64_t stored = header.fortran_order ? fortran_index(index, header.dims) : index;
    char* element = static_cast<char*>(tensor.data()) + index * width;
    std::memcpy(element, bytes.data() + stored * width, width);
    if (header.dtype == DType::kBool) {
      *element = *element != 0 ? 1 : 0;
    } else if (header.big_endian) {
      std::reverse(element, element + width);
    }
  }
  return value;
}

DType npy_type_for(DType dtype) {
  if (!npy_code_of(dtype).empty()) {
    return dtype;
  }
  if (is_float(dtype)) {
    return DType::kFloat32;
  }
  return info_of(dtype).category == Category::kSigned ? DType::kInt8 : DType::kUint8;
}

std::string encode_npy(const TensorView& tensor) {
  const DType dtype = npy_type_for(tensor.dtype());
  const int64_t count = tensor.size();
  std::string bytes = npy_header_for(dtype, tensor.dims());
  if (dtype == tensor.dtype()) {
    return bytes.append(static_cast<const char*>(tensor.data()), tensor.bytes());
  }
  std::string widened(byte_count(dtype, count), '\0');
  for (int64_t index = 0; index < count; ++index) {
    write_element(dtype, widened.data(), index, element_at(tensor, index));
  }
  return bytes + widened;
}

}  // namespace tenon::cli

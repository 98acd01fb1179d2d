// Single elements of a host tensor of any type.
#pragma once

#include "tenon/numeric.hpp"
#include "tools/cli/text.hpp"

namespace tenon::cli {

inline double element_at(const TensorView& tensor, int64_t index) {
  return read_element<double>(tensor.dtype(), tensor.data(), index);
}

/// Integers are exact; floats get `digits` significant digits.
inline std::string element_text(const TensorView& tensor, int64_t index, int digits = 6) {
  switch (info_of(tensor.dtype()).category) {
    case Category::kBool:
      return element_at(tensor, index) != 0 ? "true" : "false";
    case Category::kSigned:
      return std::to_string(read_element<int64_t>(tensor.dtype(), tensor.data(), index));
    case Category::kUnsigned:
      return std::to_string(read_element<uint64_t>(tensor.dtype(), tensor.data(), index));
    default:
      return fmt::format("{:.{}g}", element_at(tensor, index), digits);
  }
}

/// The coordinates of the element at a row-major index.
inline std::vector<int64_t> position_of(int64_t index, std::span<const int64_t> dims) {
  std::vector<int64_t> position(dims.size());
  for (size_t axis = dims.size(); axis-- > 0;) {
    position[axis] = index % dims[axis];
    index /= dims[axis];
  }
  return position;
}

}  // namespace tenon::cli

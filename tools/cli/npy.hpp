// NumPy's .npy format.
#pragma once

#include <string>
#include <string_view>

#include "tenon/tenon.hpp"

namespace tenon::cli {

bool is_npy(std::string_view bytes);
/// Reads versions 1 to 3, in either byte order and either element order.
Value decode_npy(std::string_view bytes);

/// The type itself, or for one that NumPy lacks, a wider one that holds its values exactly.
DType npy_type_for(DType dtype);
std::string encode_npy(const TensorView& tensor);

}  // namespace tenon::cli

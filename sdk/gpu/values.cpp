#include "gpu/values.hpp"

#include "gpu/glsl.hpp"
#include "tenon/numeric.hpp"

namespace tenon::gpu {
namespace {

std::string uint_literal(uint64_t value) {
  return std::to_string(static_cast<uint32_t>(value)) + "u";
}

bool is_small_float(DType dtype) {
  return is_float(dtype) && bits_of(dtype) < 32;
}

bool is_long(DType dtype) {
  return is_integer(dtype) && bits_of(dtype) == 64;
}

/// GLSL for a SmallFloat, which small_floats.glsl defines.
std::string format_literal(DType dtype, bool saturate) {
  const SmallFloat format = small_float(dtype);
  const auto both_signs = [&](double value) {
    return "uvec2(" + uint_literal(format.encode(value, saturate)) + ", " +
           uint_literal(format.encode(-value, saturate)) + ")";
  };
  const bool has_infinity = format.specials == SmallFloat::Specials::kIeee;
  return "SmallFloat(" + std::to_string(format.mantissa_bits) + ", " + std::to_string(format.bias) +
         ", " + uint_literal(format.sign_bit()) + ", " + uint_literal(format.largest_code()) +
         ", " + (has_infinity ? "true" : "false") + ", " + both_signs(0) + ", " +
         both_signs(std::numeric_limits<double>::infinity()) + ", " +
         both_signs(std::numeric_limits<double>::quiet_NaN()) + ")";
}

std::string instantiated(const std::string& type, const std::string& functions) {
  return "#define T " + type + "\n" + functions + "#undef T\n";
}

}  // namespace

bool is_computable(DType dtype) {
  return bits_of(dtype) > 0 && dtype != DType::kFloat64 && dtype != DType::kFloat8E8m0;
}

std::string cell_type(DType dtype) {
  return dtype == DType::kFloat32 ? "float" : bits_type(dtype);
}

std::string bits_type(DType dtype) {
  return bits_of(dtype) > 32 ? "uvec2" : "uint";
}

std::string value_type(DType dtype) {
  switch (info_of(dtype).category) {
    case Category::kSigned:
      return is_long(dtype) ? "ivec2" : "int";
    case Category::kUnsigned:
      return is_long(dtype) ? "uvec2" : "uint";
    case Category::kBool:
      return "bool";
    default:
      return "float";
  }
}

void include_values(KernelSpec& spec, DType dtype) {
  if (is_integer(dtype)) {
    spec.include(glsl("integers"));
    for (const char* type : {"int", "uint"}) {
      spec.include(instantiated(type, glsl("word_integers")));
    }
    spec.include(glsl("long_integers"));
    spec.include(instantiated(value_type(dtype), glsl("any_integer")));
  } else {
    spec.include(glsl(is_float(dtype) ? "floats" : "bools"));
  }
  if (is_small_float(dtype)) {
    spec.include(glsl("small_floats"));
  }
}

void define_values(KernelSpec& spec, DType dtype) {
  include_values(spec, dtype);
  spec.include("#define VALUE " + value_type(dtype) + "\n#define VALUE_OF(cell) " +
               value_of_cell(dtype, "cell") + "\n#define CELL_OF(value) " +
               cell_of_value(dtype, "value"));
}

std::string value_of_cell(DType dtype, const std::string& cell) {
  if (dtype == DType::kBfloat16) {
    return "uintBitsToFloat(" + cell + " << 16)";
  }
  if (is_small_float(dtype)) {
    return "decode(" + format_literal(dtype, false) + ", " + cell + ")";
  }
  std::string value = value_type(dtype) + "(" + cell + ")";
  if (info_of(dtype).category == Category::kSigned && bits_of(dtype) < 32) {
    return "bitfieldExtract(" + value + ", 0, " + std::to_string(bits_of(dtype)) + ")";
  }
  return value;
}

std::string cell_of_value(DType dtype, const std::string& value, bool saturate) {
  if (is_small_float(dtype)) {
    return "encode(" + format_literal(dtype, saturate) + ", " + value + ")";
  }
  std::string cell = cell_type(dtype) + "(" + value + ")";
  if (is_integer(dtype) && bits_of(dtype) < 32) {
    return "(" + cell + " & " + uint_literal((1U << bits_of(dtype)) - 1) + ")";
  }
  return cell;
}

std::string converted(DType from, DType to, const std::string& value) {
  const std::string type = value_type(to);
  if (to == DType::kBool) {
    return "(" + value + " != " + value_type(from) + "(0))";
  }
  if (is_float(to)) {
    return (is_long(from) ? "to_float(" : "float(") + value + ")";
  }
  if (is_float(from) && to == DType::kInt32) {
    return "to_int(" + value + ")";
  }
  // Integers pass through 64 bits, and wrap. The compiler drops a high word that nothing reads.
  const std::string wide =
      "to_long(" + (from == DType::kBool ? "uint(" + value + ")" : value) + ")";
  return type + "(" + wide + ")";
}

std::string value_of_bits(DType dtype, uint64_t bits) {
  if (is_float(dtype)) {
    return float_literal(decode_bits<float>(dtype, bits));
  }
  if (is_long(dtype)) {
    return value_of_cell(dtype,
                         "uvec2(" + uint_literal(bits) + ", " + uint_literal(bits >> 32) + ")");
  }
  return value_of_cell(dtype, uint_literal(bits));
}

}  // namespace tenon::gpu

// The parts of the direct method that ConvTranspose and depthwise chains use too.
#pragma once

#include <vector>

#include "cpu/ops/convolution.hpp"

namespace tenon::cpu {

/// How many floats the packed weights take.
int64_t direct_size(Isa isa, const Filter& filter);

struct Margins {
  int64_t before = 0;
  int64_t after = 0;
};

/// The image with its channels last, inside a border of zeros.
Tensor padded_image(Binder& binder, const Tensor& image, Margins y, Margins x);

/// A convolution as one matrix product for each group, before it has any pointers.
struct DirectProduct {
  Product shape;
  std::vector<int64_t> pieces;
  Address input;  // padded
};

/// Adds the steps that pad the input.
DirectProduct direct_product(Binder& binder, const Convolution& convolution);

/// Adds the step that multiplies. The offsets are those of the first output and the first weight.
void add_products(Binder& binder, const char* name, const Convolution& convolution,
                  DirectProduct direct, int64_t output_offset, int64_t weight_offset);

}  // namespace tenon::cpu

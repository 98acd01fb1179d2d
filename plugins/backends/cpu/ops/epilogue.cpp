#include "cpu/ops/epilogue.hpp"

#include <algorithm>
#include <cmath>

#include "cpu/ops/activation.hpp"

namespace tenon::cpu {
namespace {

/// Only finite factors can be multiplied into the terms of a sum one by one.
bool is_finite(Operand constant) {
  const OpenConstant open(constant);
  const std::span<const float> values = open.elements<float>();
  return std::all_of(values.begin(), values.end(),
                     [](float value) { return std::isfinite(value); });
}

}  // namespace

bool same_shape(Operand left, Operand right) {
  return left.rank() >= 0 && left.rank() == right.rank() &&
         std::equal(left.dims().begin(), left.dims().end(), right.dims().begin());
}

bool Epilogue::is_per_channel(Operand operand, Operand result, int channel_axis, int64_t channels) {
  if (!operand.is_constant() || channels < 0 || operand.rank() > std::max(result.rank(), 0)) {
    return false;
  }
  for (int axis = -operand.rank(); axis < 0; ++axis) {
    if (operand.dim(axis) != 1 && (axis != channel_axis || operand.dim(axis) != channels)) {
      return false;
    }
  }
  return true;
}

std::vector<float> Epilogue::read_per_channel(Compiler& compiler, Operand constant) const {
  compiler.consume(constant);
  const OpenConstant open(constant);
  const std::span<const float> values = open.elements<float>();
  return values.size() == 1 ? std::vector(channels_, values.front())
                            : std::vector(values.begin(), values.end());
}

void Epilogue::multiply(const std::vector<float>& factors) {
  scale_.resize(channels_, 1);
  for (int64_t channel = 0; channel < channels_; ++channel) {
    scale_[channel] *= factors[channel];
    if (!bias_.empty()) {
      bias_[channel] *= factors[channel];
    }
  }
}

void Epilogue::scale_by(float factor) {
  if (factor != 1) {
    multiply(std::vector(channels_, factor));
  }
}

void Epilogue::add_constant(Compiler& compiler, Operand constant, float factor) {
  const std::vector<float> terms = read_per_channel(compiler, constant);
  bias_.resize(channels_, 0);
  for (int64_t channel = 0; channel < channels_; ++channel) {
    bias_[channel] += factor * terms[channel];
  }
}

void Epilogue::add_bias(Compiler& compiler, Operand bias) {
  if (bias.is_constant() && bias.rank() == 1 && bias.dim(0) == channels_) {
    add_constant(compiler, bias);
  } else {
    variable_bias_ = bias;
  }
}

void Epilogue::absorb_readers(Compiler& compiler, bool takes_addend) {
  while (const std::optional<Node> reader = compiler.sole_reader(output_)) {
    const bool is_linear = activation_.kind == Activation::Kind::kNone;
    if (!(is_linear ? absorb(compiler, *reader, takes_addend)
                    : absorb_after_activation(compiler, *reader))) {
      break;
    }
    compiler.absorb(*reader);
    output_ = reader->output();
  }
}

bool Epilogue::absorb_after_activation(Compiler& compiler, Node reader) {
  if (!activation_.needs_a_pass() || (!reader.is("Add") && !reader.is("Mul"))) {
    return false;
  }
  const Operand scalar = reader.input(reader.input(0) == output_ ? 1 : 0);
  if (!is_per_channel(scalar, output_, channel_axis_, 1) || !is_finite(scalar)) {
    return false;
  }
  compiler.consume(scalar);
  const float value = OpenConstant(scalar).elements<float>().front();
  if (reader.is("Add")) {
    activation_.offset += value;
  } else {
    activation_.gain *= value;
    activation_.offset *= value;
  }
  return true;
}

bool Epilogue::absorb(Compiler& compiler, Node reader, bool takes_addend) {
  if (const std::optional<Activation> activation = activation_of(reader)) {
    activation_ = *activation;
    return true;
  }
  if (!reader.is("Add") && !reader.is("Mul")) {
    return false;
  }
  const Operand other = reader.input(reader.input(0) == output_ ? 1 : 0);
  if (!variable_bias_ && is_per_channel(other, output_, channel_axis_, channels_)) {
    if (reader.is("Add")) {
      add_constant(compiler, other);
      return true;
    }
    if (!addend_ && is_finite(other)) {
      multiply(read_per_channel(compiler, other));
      return true;
    }
  }
  // A smaller addend would have to be expanded first, which costs as much as the Add.
  const bool is_residual = same_shape(other, output_) && same_shape(reader.output(), output_);
  if (reader.is("Add") && takes_addend && !addend_ && is_residual) {
    addend_ = other;
    return true;
  }
  return false;
}

Finish Epilogue::bind_without_memory(Binder& binder, const Order& order) const {
  Finish finish{.output = Tensor::dense(output_.dtype(), binder.dims(output_), order, {}),
                .scale = scale_.empty() ? nullptr : scale_.data(),
                .constant_bias = bias_.empty() ? nullptr : bias_.data(),
                .activation = activation_};
  if (variable_bias_) {
    finish.variable_bias = binder.plain(variable_bias_).address;
  }
  return finish;
}

Finish Epilogue::bind(Binder& binder, const Order& order) const {
  Finish finish = bind_without_memory(binder, order);
  if (addend_) {
    const Tensor addend =
        binder.arranged(binder.input(addend_).broadcast_to(binder.dims(output_)), order);
    finish.addend = addend.address;
    if (binder.readers_of(addend) <= 1 && binder.can_overwrite(output_, addend)) {
      binder.alias(output_, addend);
      finish.output = addend;
      return finish;
    }
  }
  finish.output = binder.output(output_, order);
  return finish;
}

}  // namespace tenon::cpu

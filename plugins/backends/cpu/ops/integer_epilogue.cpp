#include "cpu/ops/integer_epilogue.hpp"

#include "cpu/ops/byte_operators.hpp"

namespace tenon::cpu {
namespace {

template <class T>
const T* data_or_null(const std::vector<T>& values) {
  return values.empty() ? nullptr : values.data();
}

}  // namespace

SumsDestination IntegerFinish::at(const Frame& frame) const {
  SumsDestination destination = constants;
  destination.data = frame.data<std::byte>(real.output);
  destination.real = real.at(frame);
  destination.residual = frame.data<uint8_t>(residual);
  if (scale_is_single) {
    destination.factor = *frame.data(variable_scale);
  } else if (variable_scale) {
    destination.scale = frame.data(variable_scale);
  }
  return destination;
}

void IntegerEpilogue::absorb_rescaling(Compiler& compiler) {
  const std::optional<Node> cast = compiler.sole_reader(output_);
  if (!cast || !cast->is("Cast") || cast->output().dtype() != DType::kFloat32) {
    return;
  }
  compiler.absorb(*cast);
  output_ = cast->output();
  if (const std::optional<Node> mul = compiler.sole_reader(output_); mul && mul->is("Mul")) {
    if (const Operand scale = mul->input(mul->input(0) == output_ ? 1 : 0);
        is_channel_scale(scale)) {
      compiler.absorb(*mul);
      variable_scale_ = scale;
      output_ = mul->output();
    }
  }
  absorb_real_readers(compiler);
}

bool IntegerEpilogue::is_channel_scale(Operand operand) const {
  if (operand.rank() < 0 || operand.rank() > std::max(output_.rank(), 0)) {
    return false;
  }
  const int64_t along_channels = operand.rank() >= -channel_axis_ ? operand.dim(channel_axis_) : 1;
  const auto ones = std::count(operand.dims().begin(), operand.dims().end(), 1);
  return ones == operand.rank() ||
         (ones + 1 == operand.rank() && along_channels == channels_ && channels_ != 1);
}

void IntegerEpilogue::dequantise(Compiler& compiler, std::vector<float> scale,
                                 std::vector<float> bias) {
  scale_ = std::move(scale);
  bias_ = std::move(bias);
  absorb_real_readers(compiler);
}

void IntegerEpilogue::requantise(Compiler& compiler, std::vector<int32_t> bias,
                                 std::vector<float> scale, const Quantisation& result) {
  integer_bias_ = std::move(bias);
  scale_ = std::move(scale);
  quantisation_ = result;
  absorb_residual(compiler);
}

void IntegerEpilogue::absorb_real_readers(Compiler& compiler) {
  real_.emplace(output_, channel_axis_, channels_);
  real_->absorb_readers(compiler);
  output_ = real_->output();
  if (const std::optional<Node> quantiser = sole_quantiser(compiler, output_);
      quantiser && !real_->has_addend()) {
    compiler.absorb(*quantiser);
    quantisation_ = Quantisation::of(*quantiser);
    output_ = quantiser->output();
    absorb_residual(compiler);
  }
}

void IntegerEpilogue::absorb_residual(Compiler& compiler) {
  const std::optional<Node> dequantiser = compiler.sole_reader(output_);
  const std::optional<Node> add = dequantiser && dequantiser->is("DequantizeLinear")
                                      ? compiler.sole_reader(dequantiser->output())
                                      : std::nullopt;
  if (!add || !add->is("Add")) {
    return;
  }
  const auto pair = QuantisedPair::match(compiler, QuantisedGroup::around(compiler, *add));
  if (!pair || !same_shape(pair->input(0), pair->input(1))) {
    return;
  }
  const size_t own = pair->input(0) == output_ ? 0 : 1;
  const ByteTerm& term = pair->rule().terms[own];
  if (term.zero != quantisation_->in_steps_of(1).zero) {
    return;  // it reads the bytes with another zero point than they were written with
  }
  compiler.absorb(*dequantiser);
  pair->absorb(compiler, *dequantiser);
  residual_ = pair->input(1 - own);
  sum_ = {{term, pair->rule().terms[1 - own]}, pair->rule().levels};
  output_ = pair->output();
}

IntegerFinish IntegerEpilogue::bind(Binder& binder, const Order& order) const {
  IntegerFinish finish{.constants = {.columns = channels_,
                                     .integer_bias = data_or_null(integer_bias_),
                                     .scale = data_or_null(scale_),
                                     .bias = data_or_null(bias_),
                                     .activate = activate_rows_kernel(binder.isa())}};
  if (variable_scale_) {
    const Tensor scale = binder.plain(variable_scale_);
    finish.variable_scale = scale.address;
    finish.scale_is_single = scale.size() == 1;
  }
  if (quantisation_) {
    bind_bytes(binder, order, finish);
  } else if (real_) {
    finish.constants.kind = SumsDestination::Kind::kFloats;
    finish.real = real_->bind(binder, order);
  } else {
    finish.real.output = binder.output(output_, order);
  }
  return finish;
}

void IntegerEpilogue::bind_bytes(Binder& binder, const Order& order, IntegerFinish& finish) const {
  finish.constants.kind = SumsDestination::Kind::kBytes;
  if (real_) {
    finish.real = real_->bind_without_memory(binder, order);
    finish.constants.gain = 1 / quantisation_->scale;
  }
  finish.constants.levels = quantisation_->levels(finish.real.activation);
  if (residual_) {
    const Tensor residual = binder.input(residual_, order);
    finish.residual = residual.address;
    finish.constants.sum = sum_;
    if (binder.readers_of(residual) <= 1) {
      finish.real.output = binder.output_over(output_, residual);
      return;
    }
  }
  finish.real.output = binder.output(output_, order);
}

}  // namespace tenon::cpu

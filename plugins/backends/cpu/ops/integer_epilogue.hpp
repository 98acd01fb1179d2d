// Fuses what follows an integer product: rescaling, the epilogue of a real product, quantising, and
// the sum with a quantised residual.
#pragma once

#include "cpu/kernels/integer_sums.hpp"
#include "cpu/ops/epilogue.hpp"
#include "cpu/ops/quantisation.hpp"

namespace tenon::cpu {

/// An integer epilogue at one set of shapes.
struct IntegerFinish {
  SumsDestination constants;
  Finish real;  // its output is that of the whole epilogue
  Address variable_scale;
  bool scale_is_single = false;
  Address residual;

  SumsDestination at(const Frame& frame) const;
};

/// As constructed, it writes the sums themselves. At most one of the three calls below follows.
class IntegerEpilogue {
 public:
  /// The channels of `sums` lie along `channel_axis`, which counts from the end.
  IntegerEpilogue(Operand sums, int channel_axis, int64_t channels)
      : output_(sums), channel_axis_(channel_axis), channels_(channels) {}

  /// Takes over a Cast to float32, the Mul by the scales that usually follows, and their readers.
  void absorb_rescaling(Compiler& compiler);
  /// The result is sum * scale + bias, and its readers are taken over. The bias may be empty.
  void dequantise(Compiler& compiler, std::vector<float> scale, std::vector<float> bias);
  /// The result is (sum + bias) * scale steps. The bias may be empty.
  void requantise(Compiler& compiler, std::vector<int32_t> bias, std::vector<float> scale,
                  const Quantisation& result);

  IntegerFinish bind(Binder& binder, const Order& order) const;

 private:
  bool is_channel_scale(Operand operand) const;
  void absorb_real_readers(Compiler& compiler);
  void absorb_residual(Compiler& compiler);
  void bind_bytes(Binder& binder, const Order& order, IntegerFinish& finish) const;

  Operand output_;
  int channel_axis_;
  int64_t channels_;
  std::vector<int32_t> integer_bias_;
  std::vector<float> scale_;
  Operand variable_scale_;
  std::vector<float> bias_;
  std::optional<Epilogue> real_;
  std::optional<Quantisation> quantisation_;
  Operand residual_;
  BytePair sum_;
};

}  // namespace tenon::cpu

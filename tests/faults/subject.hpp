// The model that the scenarios run. It has a weight, a free size, and a Loop that can be endless:
//
//   y[n, 16] = Relu(MatMul(x[n, 16], W)), plus 1 for each of `trips` trips
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tenon/tenon.hpp"

namespace stress {

inline constexpr int64_t kEndless = INT64_MAX;

/// An ONNX file.
std::span<const std::byte> subject_file();

/// The inputs of one run, and the means to check its answer.
class Problem {
 public:
  static constexpr size_t kTripsInput = 0;
  static constexpr size_t kRowsInput = 1;

  explicit Problem(int64_t rows, int64_t seed = 0, int64_t trips = 2);

  /// Both point into this object.
  tenon::TensorView trips() { return {tenon::DType::kInt64, {}, &trips_}; }
  tenon::TensorView rows() { return {tenon::DType::kFloat32, dims_, elements_.data()}; }

  /// Gives the session copies.
  void feed(tenon::Session& session) const;
  void check(const tenon::TensorView& answer) const;
  void solve(tenon::Session& session) const;

 private:
  int64_t trips_;
  std::vector<int64_t> dims_;
  std::vector<float> elements_;
};

}  // namespace stress

#pragma once

#include <string>

#include "tenon/tenon.hpp"
#include "tools/cli/arguments.hpp"

namespace tenon::cli {

struct Comparison {
  std::string mismatch;  ///< Empty when the values agree.
  double max_abs_error = 0;
  double relative_l2 = 0;

  /// Keeps the larger errors and the first mismatch, whose place `where` names.
  void merge(const Comparison& part, const std::string& where);
};

/// For a run that gave no values to compare.
Comparison failed_run(const Error& error);
/// Kinds, types, shapes and integers must be equal. NaN equals NaN.
Comparison compare(const Value& actual, const Value& expected, const Tolerance& tolerance);

}  // namespace tenon::cli

// The kit's cases, for each kind of thing that a plugin can offer.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tools/cli/conform/examples.hpp"

namespace tenon::cli {

/// What a backend's case says when the backend ran the node in pieces.
inline constexpr const char* kThroughDecomposition = "through its decomposition";

struct Case {
  /// "cpu/contract/empty-tensors". Cases that agree in the first two parts are a group.
  std::string name;
  /// Returns a remark, or throws: Declined, or anything else for a failure.
  std::function<std::string()> run;
};

using Cases = std::vector<Case>;
using SharedHarness = std::shared_ptr<const Harness>;

void add_contract_cases(Cases& cases, const SharedHarness& harness,
                        const std::vector<Example>& examples);
/// Failing graphs are written below `dump`, if there is one.
void add_example_cases(Cases& cases, const SharedHarness& harness, const std::string& prefix,
                       const std::vector<Example>& examples,
                       const std::optional<std::string>& dump);
void add_decoder_cases(Cases& cases, const tenon_decoder& decoder, const tenon_host& host);
/// The harness's backend is `reference`, which runs plugins' operators.
void add_operator_cases(Cases& cases, const SharedHarness& harness, const tenon_operator& op,
                        const std::vector<Example>& own_examples);

/// Loads the library, and lists the cases that the arguments ask for. Once in a process.
Cases cases_for_library(const Arguments& arguments);

/// Fails a case.
inline void expect(bool holds, const std::string& complaint) {
  if (!holds) {
    throw Error(TENON_ERROR_INTERNAL, complaint);
  }
}

}  // namespace tenon::cli

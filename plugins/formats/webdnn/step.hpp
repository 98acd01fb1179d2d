// One call of a fallback kernel, as standard operators.
#pragma once

#include <functional>

#include "emitter.hpp"
#include "expression.hpp"

namespace tenon::webdnn {

/// An allocation, and the view of it that the operators take or give.
struct Use {
  std::string name;
  Layout layout;
};

struct Step {
  std::vector<Use> inputs;
  std::vector<Use> outputs;
  /// Gets the step as it is by then, and a tensor for each input. Gives one for each output.
  std::function<Ids(Emitter&, const Step&, const Ids&)> emit;
  /// Whether its axes may be reordered and cut into pieces, alike in all its views.
  bool takes_any_shape = false;
  /// The axis that such a step works along, which must stay whole.
  std::optional<int64_t> axis = std::nullopt;
};

/// The elements of each allocation, by name.
using SizeOf = std::function<Size(const std::string&)>;

/// One entry of `exec_infos`.
class KernelCall {
 public:
  KernelCall(const Field& entry, SizeOf size_of)
      : entry_(entry), options_(entry["call_option"]), size_of_(std::move(size_of)) {}

  std::string_view kernel() const { return entry_["entry_func_name"].text(); }
  const Field& options() const { return options_; }
  Size size_of(const std::string& allocation) const { return size_of_(allocation); }
  std::vector<std::string> names(const char* list) const;

  Size extent(std::string_view key) const { return read_size(options_[key], 1); }
  Size stride(std::string_view key) const { return read_size(options_[key], 0); }
  /// A step with these views of the allocations that the entry lists, which has yet to get `emit`.
  Step step(const std::vector<Layout>& inputs, const std::vector<Layout>& outputs) const;

 private:
  Field entry_;
  Field options_;
  SizeOf size_of_;
};

/// The lines of each generated function in `kernel_source`, by its name.
using Functions = std::map<std::string_view, std::vector<std::string_view>>;

Functions find_functions(std::string_view source);

/// Throws TENON_ERROR_UNSUPPORTED for a kernel that WebDNN does not have.
Step read_step(const KernelCall& call, const Functions& functions);

Step read_convolution(const KernelCall& call);
Step read_max_pooling(const KernelCall& call);
Step read_average_pooling(const KernelCall& call);
Step read_response_normalization(const KernelCall& call);
/// Empty if the name is not that of an elementwise kernel.
std::optional<Step> read_elementwise(const KernelCall& call, const Functions& functions);

}  // namespace tenon::webdnn

// A new Tenon operator: a gated linear unit, which multiplies the first half of each row by the
// sigmoid of the second. A model uses it through a node with this domain and name.
#include <cmath>

#include "tenon/plugin.hpp"

namespace {

using namespace tenon;
using namespace tenon::plugin;

struct MyOperator {
  static constexpr const char* kDomain = "com.example";
  static constexpr const char* kName = "@NAME@";

  static Signature signature() { return {.inputs = 1, .attributes = {{"sharpness", 1.0F}}}; }

  static std::vector<DType> output_types(Node node) {
    if (node.input(0).dtype() != DType::kFloat32) {
      throw Error(TENON_ERROR_INVALID_MODEL, "its input must be float32");
    }
    return {DType::kFloat32};
  }

  /// Called at load, when some sizes may be negative ids, and again once they are all known.
  static std::vector<Dims> output_shapes(Node node) {
    const std::span input = node.input(0).dims();
    if (input.empty() || (input.back() >= 0 && input.back() % 2 != 0)) {
      throw Error(TENON_ERROR_INVALID_MODEL, "its input's last axis must have an even size");
    }
    Dims output(input.begin(), input.end());
    output.back() = input.back() >= 0 ? input.back() / 2 : int64_t{TENON_UNKNOWN};
    return {output};
  }

  static void run(const Call& call) {
    const float sharpness = call.node().real("sharpness");
    const std::span x = call.input(0).elements<float>();
    const std::span y = call.output().elements<float>();
    const int64_t width = call.output().dim(-1);
    for (int64_t index = 0; index < std::ssize(y); ++index) {
      const int64_t source = index / width * 2 * width + index % width;
      y[index] = x[source] / (1 + std::exp(-sharpness * x[source + width]));
    }
  }
};

}  // namespace

TENON_PLUGIN("0.1", MyOperator)

// One of each kind of plugin, as written for release 1. Together they run "shelf://NAME.weights":
// y = Neg(Scale(x + w)), where the file holds each element of w as one decimal digit.
#include <algorithm>
#include <array>

#include "tenon/plugin/kernels.hpp"

namespace {

using namespace tenon;
using namespace tenon::plugin;

struct ShelfSource {
  static constexpr const char* kName = "shelf";
  static constexpr const char* kSchemes = "shelf";
  static std::vector<Option> options() { return {{"folder", TENON_OPTION_PATH, "", "The shelf"}}; }

  ShelfSource(const SourceSetup& setup, const std::string& /*url*/)
      : folder(setup.settings.text("folder")) {}

  std::optional<std::string> fetch(const Fetch& file) const {
    return folder + file.address().substr(file.address().rfind('/'));
  }

  std::string folder;
};

struct DigitDecoder {
  static constexpr const char* kName = "digits";

  static void decode(std::span<const std::byte> bytes, TensorView to) {
    const auto number = [](std::byte digit) { return std::to_integer<int>(digit) - '0'; };
    std::transform(bytes.begin(), bytes.end(), to.elements<float>().begin(), number);
  }
};

struct ScaleOperator {
  static constexpr const char* kDomain = "release.one";
  static constexpr const char* kName = "Scale";
  static Signature signature() { return {.attributes = {{"factor", 10.0F}}}; }

  static void run(const Call& call) {
    const float factor = call.node().real("factor");
    const std::span x = call.input(0).elements<const float>();
    std::transform(x.begin(), x.end(), call.output().elements<float>().begin(),
                   [factor](float element) { return factor * element; });
  }
};

struct WeightsFormat {
  static constexpr const char* kName = "weights";
  static constexpr const char* kExtensions = "weights";

  static bool recognise(std::span<const std::byte> bytes) noexcept {
    const auto is_digit = [](std::byte c) { return c >= std::byte{'0'} && c <= std::byte{'9'}; };
    return !bytes.empty() && std::all_of(bytes.begin(), bytes.end(), is_digit);
  }

  static void import_graph(const Import& file) {
    const GraphBuilder graph = file.graph();
    const auto add = [&graph](const char* domain, const char* op, std::vector<tenon_id> inputs) {
      return graph.add_node({.size = sizeof(tenon_node_spec),
                             .name = op,
                             .domain = domain,
                             .op = op,
                             .input_count = inputs.size(),
                             .inputs = inputs.data(),
                             .output_count = 1,
                             .output_names = &op})[0];
    };
    const std::array dims{static_cast<int64_t>(file.bytes().size())};
    const tenon_id x = graph.add_input({.size = sizeof(tenon_port),
                                        .kind = TENON_KIND_TENSOR,
                                        .dtype = TENON_FLOAT32,
                                        .name = "x",
                                        .rank = 1,
                                        .dims = dims.data()});
    const tenon_id w = graph.add_constant("w", DType::kFloat32, dims, file.bytes(), "digits");
    const tenon_id scaled = add("release.one", "Scale", {add("", "Add", {x, w})});
    graph.add_output("y", add("", "Neg", {scaled}));
    graph.set_metadata("author", "release 1");
  }
};

struct NegatingBackend : KernelBackend {
  static constexpr const char* kName = "negating";

  NegatingBackend(Context context, const Settings& /*settings*/) : KernelBackend(context) {
    add("Neg", [](const Call& call) {
      const std::span x = call.input(0).elements<const float>();
      std::transform(x.begin(), x.end(), call.output().elements<float>().begin(), std::negate());
    });
  }
};

}  // namespace

TENON_PLUGIN("1.0", ShelfSource, DigitDecoder, ScaleOperator, WeightsFormat, NegatingBackend)

// A backend whose Mul is wrong in the way that its `fault` option chooses, and some decoders and
// operators that are each wrong in one way.
#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "tenon/numeric.hpp"
#include "tenon/plugin/kernels.hpp"

namespace faulty {

using namespace tenon;
using namespace tenon::plugin;

Refusal needs_no_broadcast(Node node) {
  const auto fits = [&](Operand input) {
    const std::span dims = input.dims();
    const std::span wanted = node.output().dims();
    return input.rank() == 0 || std::equal(dims.begin(), dims.end(), wanted.begin(), wanted.end());
  };
  return fits(node.input(0)) && fits(node.input(1)) ? Refusal() : "it does not broadcast";
}

/// Computes the first `count` elements, whether the output has that many or not.
void combine(const Call& call, int64_t count, const std::function<float(float, float)>& function) {
  const std::span left = call.input(0).elements<float>();
  const std::span right = call.input(1).elements<float>();
  float* result = call.output().elements<float>().data();
  for (int64_t at = 0; at < count; ++at) {
    result[at] = function(left[at % left.size()], right[at % right.size()]);
  }
}

class Faulty : public KernelBackend {
 public:
  static constexpr const char* kName = "faulty";

  static std::vector<Option> options() {
    return {{"fault", TENON_OPTION_CHOICE, "none", "what goes wrong",
             "none|off_by_one|overrun|underrun|overread|unwritten|writes_input|stale_shape|crash|"
             "hang|fused|half|undeclared_half|compile|takes_nothing|crash_at_start|crash_at_end"}};
  }

  Faulty(Context context, const Settings& settings)
      : KernelBackend(context,
                      {"host", TENON_DEVICE_CPU,
                       settings.text("fault") == "half" ? DType::kFloat16 : DType::kFloat32}),
        context_(context),
        fault_(settings.text("fault")) {
    crash_if("crash_at_start");
    if (fault_ == "takes_nothing") {
      return;
    }
    add("Add", [](const Call& call) { combine(call, call.output().size(), std::plus()); },
        {.check = needs_no_broadcast});
    add("Mul", [this](const Call& call) { multiply(call); }, {.check = needs_no_broadcast});
  }
  ~Faulty() override { crash_if("crash_at_end"); }

  std::unique_ptr<Program> compile(const Partition& partition) override {
    if (fault_ == "compile" && partition.nodes().front().is("Mul")) {
      throw Error(TENON_ERROR_UNSUPPORTED, "the compiler gave up");
    }
    for (const Node node : partition.nodes()) {
      const std::lock_guard lock(mutex_);
      first_counts_.erase(node.raw());
    }
    if (fault_ != "fused") {
      return KernelBackend::compile(partition);
    }
    std::vector<Kernel> kernels;
    for (const Node node : partition.nodes()) {
      const float error = is_fused(partition, node) ? 1 : 0;
      kernels.emplace_back([error](const Call& call) {
        const bool adds = call.node().is("Add");
        combine(call, call.output().size(),
                [=](float a, float b) { return adds ? a + b + error : a * b; });
      });
    }
    return std::make_unique<detail::KernelProgram>(context_, partition, std::move(kernels));
  }

 private:
  /// An Add of a product that nobody outside can see.
  static bool is_fused(const Partition& partition, Node sum) {
    const std::vector<Operand>& visible = partition.outputs();
    return std::any_of(partition.nodes().begin(), partition.nodes().end(), [&](Node node) {
      return node.is("Mul") && node.output() == sum.input(0) &&
             std::find(visible.begin(), visible.end(), node.output()) == visible.end();
    });
  }

  void crash_if(std::string_view fault) const {
    if (fault_ == fault) {
      std::raise(SIGSEGV);
    }
  }

  int64_t elements_to_compute(const Call& call) {
    const int64_t count = call.output().size();
    if (fault_ == "stale_shape") {
      const std::lock_guard lock(mutex_);
      return std::min(count, first_counts_.emplace(call.node().raw(), count).first->second);
    }
    return count + (fault_ == "overrun" ? 1 : 0) - (fault_ == "unwritten" ? 1 : 0);
  }

  void multiply(const Call& call) {
    crash_if("crash");
    while (fault_ == "hang") {
      std::this_thread::sleep_for(std::chrono::seconds(1));
    }
    const bool rounds = fault_.ends_with("half");
    combine(call, elements_to_compute(call), [rounds](float a, float b) {
      return rounds ? decode_bits<float>(DType::kFloat16, encode_bits(DType::kFloat16, a * b))
                    : a * b;
    });
    const std::span input = call.input(0).elements<float>();
    const std::span result = call.output().elements<float>();
    if (fault_ == "off_by_one") {
      std::rotate(result.begin(), result.begin() + 1, result.end());
    } else if (fault_ == "underrun") {
      *(result.data() - 1) = 0;
    } else if (fault_ == "overread") {
      result.back() += 0 * *(input.data() + input.size());
    } else if (fault_ == "writes_input") {
      input.front() += 1;
    }
  }

  Context context_;
  std::string fault_;
  std::mutex mutex_;
  std::map<const tenon_node*, int64_t> first_counts_;
};

enum class Flaw { kNone, kOverrun, kUnwritten, kTrusting, kUnsteady };

template <Flaw kFlaw>
constexpr const char* kFlawName =
    std::array{"sound", "overrun", "unwritten", "trusting", "unsteady"}[static_cast<int>(kFlaw)];

/// Stores each byte inverted.
template <Flaw kFlaw>
struct Inverted {
  static constexpr const char* kName = kFlawName<kFlaw>;

  static void decode(std::span<const std::byte> bytes, TensorView to) {
    if (bytes.size() != to.bytes() && kFlaw != Flaw::kTrusting) {
      throw Error(TENON_ERROR_INVALID_MODEL, "the size is wrong");
    }
    auto* elements = static_cast<std::byte*>(to.data());
    for (size_t at = kFlaw == Flaw::kUnwritten ? 1 : 0; at < to.bytes(); ++at) {
      elements[at] = ~*(bytes.data() + at);
    }
    if (kFlaw == Flaw::kOverrun) {
      elements[to.bytes()] = {};
    }
  }

  static uint64_t encoded_size(TensorView from) { return from.bytes(); }

  static void encode(TensorView from, std::span<std::byte> bytes) {
    const auto* elements = static_cast<const std::byte*>(from.data());
    std::transform(elements, elements + bytes.size(), bytes.begin(), std::bit_not());
  }
};

/// The difference of two tensors of one shape.
template <Flaw kFlaw>
struct Difference {
  static constexpr const char* kDomain = "test.faulty";
  static constexpr const char* kName = kFlawName<kFlaw>;

  static Signature signature() { return {.inputs = 2}; }

  static std::vector<DType> output_types(Node node) {
    if (node.input(0).dtype() != DType::kFloat32 || node.input(1).dtype() != DType::kFloat32) {
      throw Error(TENON_ERROR_INVALID_MODEL, "it takes float32");
    }
    return {DType::kFloat32};
  }

  static std::vector<Dims> output_shapes(Node node) {
    const Dims left(node.input(0).dims().begin(), node.input(0).dims().end());
    const Dims right(node.input(1).dims().begin(), node.input(1).dims().end());
    if (left != right && kFlaw != Flaw::kTrusting) {
      throw Error(TENON_ERROR_INVALID_MODEL, "the shapes differ");
    }
    return {left};
  }

  static void run(const Call& call) {
    static std::atomic<int> calls = 0;
    const float drift = kFlaw == Flaw::kUnsteady ? static_cast<float>(++calls) : 0;
    const auto* left = static_cast<const float*>(call.input(0).data());
    const auto* right = static_cast<const float*>(call.input(1).data());
    auto* result = static_cast<float*>(call.output().data());
    for (int64_t at = kFlaw == Flaw::kUnwritten ? 1 : 0; at < call.output().size(); ++at) {
      result[at] = left[at] - right[at] + drift;
    }
    if (kFlaw == Flaw::kOverrun) {
      result[call.output().size()] = 0;
    }
  }
};

}  // namespace faulty

using faulty::Difference;
using faulty::Flaw;
using faulty::Inverted;

TENON_PLUGIN("1.0", faulty::Faulty, Inverted<Flaw::kNone>, Inverted<Flaw::kOverrun>,
             Inverted<Flaw::kUnwritten>, Inverted<Flaw::kTrusting>, Difference<Flaw::kNone>,
             Difference<Flaw::kOverrun>, Difference<Flaw::kUnwritten>, Difference<Flaw::kTrusting>,
             Difference<Flaw::kUnsteady>)

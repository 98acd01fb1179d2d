// The cpu backend: its options, and its entry point.
#include <cmath>
#include <string>

#include "cpu/engine/operator.hpp"
#include "cpu/engine/program.hpp"
#include "cpu/engine/tensor.hpp"
#include "cpu/kernels/peak.hpp"
#include "cpu/ops/quantisation.hpp"
#include "tenon/plugin.hpp"

namespace tenon::cpu {
namespace {

class CpuBackend : public plugin::Backend {
 public:
  static constexpr const char* kName = "cpu";
  static constexpr int32_t kPriority = 100;

  static std::vector<plugin::Option> options() {
    return {
        {"threads", TENON_OPTION_COUNT, "0",
         "Threads for one run; 0 is all that the process may use"},
        {"scheduler", TENON_OPTION_CHOICE, "own",
         "Whose threads to use; tbb shares those of an application that uses TBB", "own|tbb"},
        {"isa", TENON_OPTION_CHOICE, "auto",
         "The instruction set; auto is the best that the processor has", kIsaChoices},
        {"precision", TENON_OPTION_CHOICE, "fp32",
         "bf16 rounds the factors of products, on processors with AVX-512 BF16", "fp32|bf16"},
        {"winograd", TENON_OPTION_BOOL, "true",
         "Faster 3x3 convolutions, whose weights take up to four times the memory"},
        {"measure_peak", TENON_OPTION_BOOL, "false",
         "Measure the peak float32 rate at the start, and add it to the device's name"},
    };
  }

  CpuBackend(plugin::Context context, const plugin::Settings& settings)
      : context_(context),
        level_(choose_isa(settings.text("isa"))),
        machine_{level_.isa,
                 level_.extensions,
                 level2_cache_bytes(),
                 settings.flag("winograd"),
                 settings.text("precision") == "bf16" && level_.extensions.bf16,
                 ThreadPool(settings.count("threads"), settings.text("scheduler") == "tbb"
                                                           ? ThreadPool::Scheduler::kTbb
                                                           : ThreadPool::Scheduler::kOwn)} {
    if (settings.text("precision") == "bf16" && !machine_.allows_bf16) {
      context.log(TENON_LOG_WARNING, "cpu.precision is bf16, which the instruction set " +
                                         std::string(level_.name) + " lacks; computing in fp32");
    }
    const int threads = machine_.pool.size();
    device_name_ = std::string(level_.name) + ", " + std::to_string(threads) +
                   (threads == 1 ? " thread" : " threads");
    if (settings.flag("measure_peak")) {
      device_name_ +=
          ", " + std::to_string(std::lround(std::ceil(measure_peak_gflops(machine_)))) + " GFLOP/s";
    }
  }

  std::vector<plugin::Device> devices() const override {
    return {{device_name_, TENON_DEVICE_CPU,
             machine_.allows_bf16 ? DType::kBfloat16 : DType::kFloat32}};
  }

  Refusal claim(Node node) const override {
    const Operator* entry = find_operator(node);
    if (entry == nullptr) {
      return "no kernel for this operator";
    }
    int rank = 0;
    for_each_operand(node, [&](Operand operand) { rank = std::max(rank, operand.rank()); });
    if (rank > kMaxRank) {
      return "more than " + std::to_string(kMaxRank) + " axes";
    }
    return entry->claim(node);
  }

  Refusal claim_group(const plugin::Partition& group) const override {
    for (const Operand operand : group.operands()) {
      if (operand.rank() > kMaxRank) {
        return "too many axes";
      }
    }
    return claim_quantised_group(group);
  }

  std::unique_ptr<plugin::Program> compile(const plugin::Partition& partition) override {
    return compile_program(partition, machine_, context_);
  }

 private:
  plugin::Context context_;
  IsaLevel level_;
  Machine machine_;
  std::string device_name_;
};

}  // namespace
}  // namespace tenon::cpu

TENON_PLUGIN(TENON_CPU_VERSION, tenon::cpu::CpuBackend)

// The cpu backend: its options, and its entry point.
#include <string>

#include "cpu/engine/operator.hpp"
#include "cpu/engine/program.hpp"
#include "cpu/engine/tensor.hpp"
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
        {"isa", TENON_OPTION_CHOICE, "auto",
         "The instruction set; auto is the best that the processor has", kIsaChoices},
        {"winograd", TENON_OPTION_BOOL, "true",
         "Faster 3x3 convolutions, whose weights take up to four times the memory"},
    };
  }

  CpuBackend(plugin::Context context, const plugin::Settings& settings)
      : context_(context),
        level_(choose_isa(settings.text("isa"))),
        machine_{level_.isa, level_.extensions, level2_cache_bytes(), settings.flag("winograd"),
                 ThreadPool(settings.count("threads"))} {}

  std::vector<plugin::Device> devices() const override {
    const int threads = machine_.pool.size();
    return {{std::string(level_.name) + ", " + std::to_string(threads) +
             (threads == 1 ? " thread" : " threads")}};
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

  std::unique_ptr<plugin::Program> compile(const plugin::Partition& partition) override {
    return compile_program(partition, machine_, context_);
  }

 private:
  plugin::Context context_;
  IsaLevel level_;
  Machine machine_;
};

}  // namespace
}  // namespace tenon::cpu

TENON_PLUGIN(TENON_CPU_VERSION, tenon::cpu::CpuBackend)

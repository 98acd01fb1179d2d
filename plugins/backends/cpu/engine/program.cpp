#include "cpu/engine/program.hpp"

#include <chrono>

#include "cpu/engine/binder.hpp"
#include "cpu/engine/compiler.hpp"
#include "cpu/threads/team.hpp"

namespace tenon::cpu {
namespace {

class CpuBinding : public plugin::Binding {
 public:
  CpuBinding(const Schedule& schedule, const ThreadPool& pool, Plan plan)
      : schedule_(schedule), pool_(pool), plan_(std::move(plan)), memory_(plan_.buffers.size()) {}

  uint64_t scratch_bytes() const override { return plan_.scratch_bytes; }

  tenon_fence run(const plugin::Run& run) override {
    for (size_t index = 0; index < memory_.size(); ++index) {
      std::byte* start = locate(plan_.buffers[index], run);
      memory_[index] = start != nullptr ? start : &nowhere_;
    }
    const Team team(pool_.size(), pool_.capacity());
    const Frame frame(memory_.data(), pool_, run);
    if (run.profiling()) {
      run_profiled(frame);
      return 0;
    }
    for (const Step& step : plan_.steps) {
      run.throw_if_cancelled();
      step.run(frame);
    }
    return 0;
  }

 private:
  std::byte* locate(const Buffer& buffer, const plugin::Run& run) const {
    switch (buffer.kind) {
      case Buffer::Kind::kInput:
        return static_cast<std::byte*>(run.input(buffer.place).data());
      case Buffer::Kind::kOutput:
        return static_cast<std::byte*>(run.output(buffer.place).data());
      case Buffer::Kind::kConstant:
        return schedule_.operands[buffer.place].constant;
      case Buffer::Kind::kScratch:
        break;
    }
    return static_cast<std::byte*>(run.scratch().data()) + buffer.place;
  }

  void run_profiled(const Frame& frame) const {
    const auto elapsed_ns = [origin = std::chrono::steady_clock::now()] {
      return std::chrono::nanoseconds(std::chrono::steady_clock::now() - origin).count();
    };
    for (const Step& step : plan_.steps) {
      frame.run().throw_if_cancelled();
      const int64_t start = elapsed_ns();
      step.run(frame);
      frame.run().record(step.node, step.name, start, elapsed_ns() - start, step.flops);
    }
  }

  const Schedule& schedule_;
  const ThreadPool& pool_;
  Plan plan_;
  std::vector<std::byte*> memory_;  // of each buffer, in the current run
  // Stands for the null memory of an empty tensor, so that kernels may add offsets to any pointer.
  alignas(std::max_align_t) std::byte nowhere_{};
};

class CpuProgram : public plugin::Program {
 public:
  CpuProgram(Schedule schedule, const Machine& machine)
      : schedule_(std::move(schedule)), machine_(machine) {}

  std::unique_ptr<plugin::Binding> bind(const plugin::Shapes& shapes,
                                        plugin::Stream* /*stream*/) const override {
    return std::make_unique<CpuBinding>(schedule_, machine_.pool,
                                        Binder::bind(schedule_, machine_, shapes));
  }

 private:
  Schedule schedule_;
  const Machine& machine_;
};

}  // namespace

std::unique_ptr<plugin::Program> compile_program(const plugin::Partition& partition,
                                                 const Machine& machine, plugin::Context context) {
  const Team team(machine.pool.size(), machine.pool.capacity());
  return std::make_unique<CpuProgram>(Compiler::compile(partition, machine, context), machine);
}

}  // namespace tenon::cpu

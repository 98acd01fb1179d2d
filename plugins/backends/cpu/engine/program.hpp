// A partition, compiled and then bound, as the host sees it.
#pragma once

#include <memory>

#include "cpu/engine/machine.hpp"
#include "tenon/plugin/backend.hpp"

namespace tenon::cpu {

std::unique_ptr<plugin::Program> compile_program(const plugin::Partition& partition,
                                                 const Machine& machine, plugin::Context context);

}  // namespace tenon::cpu

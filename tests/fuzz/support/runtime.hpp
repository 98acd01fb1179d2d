// The runtime that fuzzers load models into.
#pragma once

#include "tenon/tenon.hpp"

namespace tenon::fuzz {

/// The formats, the decoders, the reference backend, low limits, and no use for the disk.
inline Options runtime_options() {
  Options options{{"runtime.probe", "false"},        {"runtime.cache_dir", ""},
                  {"runtime.backends", "reference"}, {"runtime.fallback", "false"},
                  {"limits.memory_bytes", "64M"},    {"limits.tensor_bytes", "1M"},
                  {"limits.inflated_bytes", "4M"},   {"limits.nodes", "2000"},
                  {"limits.nesting", "16"}};
  options.ignore_environment().set_log([](tenon_log_level, std::string_view) {});
  return options;
}

}  // namespace tenon::fuzz

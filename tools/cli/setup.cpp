#include "tools/cli/setup.hpp"

#include <array>

#include "tools/cli/progress.hpp"
#include "tools/cli/terminal.hpp"
#include "tools/cli/text.hpp"

namespace tenon::cli {

Options runtime_options(const CommonArguments& common) {
  Options options;
  options.set_log([verbose = common.verbose](tenon_log_level level, std::string_view message) {
    constexpr std::array<std::string_view, 4> kLevels{"debug", "info", "warning", "error"};
    if (verbose || level >= TENON_LOG_WARNING) {
      report(kLevels.at(level), message);
    }
  });
  show_progress(options);
  if (common.config) {
    options.set_config_file(*common.config);
  }
  for (const std::string& folder : common.plugin_dirs) {
    options.add_plugin_dir(folder);
  }
  for (const std::string& setting : common.settings) {
    const size_t equals = setting.find('=');
    if (equals == std::string::npos) {
      bad_input("--set needs SECTION.KEY=VALUE, such as cpu.threads=4, not '{}'", setting);
    }
    options.set(setting.substr(0, equals), setting.substr(equals + 1));
  }
  if (common.backends) {
    options.set("runtime.backends", *common.backends);
  }
  if (common.strict) {
    options.set("runtime.fallback", false);
  }
  if (common.threads) {
    options.set("cpu.threads", *common.threads);
  }
  return options;
}

Runtime create_runtime(const CommonArguments& common) {
  return Runtime(runtime_options(common));
}

std::string type_text(const Port& port) {
  std::vector<std::string> sizes;
  for (size_t axis = 0; axis < port.dims.size(); ++axis) {
    if (port.dims[axis] != TENON_UNKNOWN) {
      sizes.push_back(std::to_string(port.dims[axis]));
    } else {
      sizes.push_back(port.dim_names[axis].empty() ? "?" : port.dim_names[axis]);
    }
  }
  return fmt::format("{}{}{}[{}]", port.optional ? "optional " : "",
                     port.kind == TENON_KIND_SEQUENCE ? "sequence of " : "", name_of(port.dtype),
                     port.has_rank ? join(sizes, ", ") : "...");
}

}  // namespace tenon::cli

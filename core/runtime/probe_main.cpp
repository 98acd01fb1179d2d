#include "core/runtime/probe_main.hpp"

#include "core/base/error.hpp"
#include "core/runtime/backend_start.hpp"
#include "core/runtime/context.hpp"
#include "core/runtime/probe_protocol.hpp"
#include "os/process.hpp"
#include "sdk/support/text.hpp"

namespace tenon {
namespace {

ProbeRecord judge_library(const std::string& path) {
  try {
    return {{"", open_plugin(path).manifest}};
  } catch (const Error& error) {
    const bool lasting = error.code() == TENON_ERROR_UNSUPPORTED;
    return {{error.what()}, lasting ? ProbeRecord::kLasting : ProbeRecord::kNotKept};
  }
}

ProbeRecord judge_device(const std::string& path, const std::string& name,
                         const std::vector<std::string>& values) {
  // Never destroyed: the process ends with the verdict, and a faulty driver may not shut down.
  static auto* const backend = new std::shared_ptr<Backend>();
  std::string device;
  try {
    for (const tenon_backend& table : open_plugin(path).backends) {
      if (lowercase(table.name) == name && table.self_test != nullptr) {
        const auto context = std::make_shared<tenon_context>(nullptr, nullptr, "");
        *backend = create_instance(table, values, context, 0);
        device = identity_of(**backend);
      }
    }
  } catch (const Error&) {
    // The parent meets the same error, and reports it.
  }
  os::write_to_parent(device + '\0');
  if (device.empty()) {
    return {{}, ProbeRecord::kBrief};
  }
  try {
    check((*backend)->table().self_test((*backend)->instance()));
    return {};
  } catch (const Error& error) {
    const std::string reason = fmt::format("{} fails its self-test: {}", device, error.what());
    switch (error.code()) {
      case TENON_ERROR_UNSUPPORTED:
        return {{reason}};
      case TENON_ERROR_OUT_OF_MEMORY:
        return {{reason}, ProbeRecord::kNotKept};
      default:
        return brief_refusal(reason, "driver");
    }
  }
}

}  // namespace
}  // namespace tenon

int TENON_CALL tenon_probe_main(int count, const char* const* arguments) {
  using namespace tenon;
  if (!os::write_to_parent(kProbeGreeting)) {
    return 1;
  }
  os::prepare_child();
  // Whatever goes wrong here, the parent sees that no verdict came.
  destroy_error(guarded([&] {
    const ProbeRecord record =
        count == 1 ? judge_library(arguments[0])
                   : judge_device(arguments[0], arguments[1], {arguments + 2, arguments + count});
    os::write_to_parent(record_text(record));
  }));
  return 0;
}

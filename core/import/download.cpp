#include "core/import/download.hpp"

#include <chrono>

#include "core/runtime/registry.hpp"
#include "core/runtime/runtime.hpp"

namespace tenon {
namespace {

/// Passes one file's progress on to the application, less often than a source reports it.
struct ProgressThrottle {
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kInterval{50};

  static int32_t TENON_CALL report(void* user, uint64_t received, uint64_t total) {
    auto& self = *static_cast<ProgressThrottle*>(user);
    const bool complete = total > 0 && received >= total;  // reported once the file is mapped
    if (self.callback && !self.cancelled && !complete && Clock::now() >= self.next) {
      self.cancelled = self.callback(self.url, received, total) != 0;
      self.next = Clock::now() + kInterval;
    }
    return self.cancelled ? 1 : 0;
  }

  Callback<tenon_progress_fn> callback;
  const char* url;
  Clock::time_point next = {};
  bool cancelled = false;
};

[[noreturn]] void throw_download_cancelled() {
  fail(TENON_ERROR_CANCELLED, "the download was cancelled");
}

}  // namespace

ConfiguredSource::ConfiguredSource(Runtime& runtime, const Config& config, const std::string& name,
                                   bool is_lone_file)
    : loaded_(runtime.registry().source(name)),
      values_(loaded_.second, config),
      cache_folder_(config.text("runtime.cache_dir")),
      setup_{sizeof(tenon_source_setup), runtime.context(), values_.data(), cache_folder_.c_str(),
             is_lone_file ? 1 : 0} {}

Download::Download(Runtime& runtime, const Config& config, const std::string& source,
                   const std::string& url, bool is_lone_file)
    : runtime_(runtime),
      progress_(config.callbacks().progress),
      source_(runtime, config, source, is_lone_file) {
  check(source_.table().open(source_.setup(), url.c_str(), &handle_));
}

std::optional<std::string> Download::fetch(tenon_fetch_args args) {
  ProgressThrottle throttle{progress_, args.url};
  args.progress = ProgressThrottle::report;
  args.progress_user = &throttle;
  const char* path = nullptr;
  tenon_error* error = source_.table().fetch(handle_, &args, &path);
  if (throttle.cancelled) {
    destroy_error(error);
    throw_download_cancelled();
  }
  check(error);
  return path != nullptr ? std::optional<std::string>(path) : std::nullopt;
}

void Download::report_complete(const std::string& url, uint64_t byte_count) const {
  if (progress_ && progress_(url.c_str(), byte_count, byte_count) != 0) {
    throw_download_cancelled();
  }
}

void Download::keep() {
  try {
    check(source_.table().keep != nullptr ? source_.table().keep(handle_) : nullptr);
  } catch (const Error& error) {
    runtime_.log(TENON_LOG_WARNING, fmt::format("the download is not kept: {}", error.what()));
  }
}

bool Download::retry(const Error& failure) {
  const tenon_error error{failure.code(), failure.what()};
  return source_.table().retry != nullptr && source_.table().retry(handle_, &error) != 0;
}

}  // namespace tenon

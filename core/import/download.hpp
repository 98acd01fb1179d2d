// The host's side of a source plugin.
#pragma once

#include <optional>
#include <string>

#include "core/base/error.hpp"
#include "core/runtime/plugin.hpp"

namespace tenon {

class Runtime;

/// A source, loaded and with the settings of one call.
class ConfiguredSource {
 public:
  ConfiguredSource(Runtime& runtime, const Config& config, const std::string& name,
                   bool is_lone_file = false);

  const tenon_url_source& table() const { return loaded_.first; }
  const tenon_source_setup* setup() const { return &setup_; }

 private:
  std::pair<const tenon_url_source&, const Offer&> loaded_;
  OptionValues values_;
  std::string cache_folder_;
  tenon_source_setup setup_;
};

/// The files of one model, from one source.
class Download {
 public:
  Download(Runtime& runtime, const Config& config, const std::string& source,
           const std::string& url, bool is_lone_file);
  ~Download() { source_.table().close(handle_); }

  /// The local path; nothing for an optional file that is not there. It fills in the progress.
  std::optional<std::string> fetch(tenon_fetch_args args);
  /// Tells the application that a file is complete.
  void report_complete(const std::string& url, uint64_t byte_count) const;
  void keep();
  bool retry(const Error& failure);

 private:
  Runtime& runtime_;
  Callback<tenon_progress_fn> progress_;
  ConfiguredSource source_;
  void* handle_ = nullptr;
};

}  // namespace tenon

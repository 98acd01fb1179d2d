// From a location to a file's bytes: through the application, a source plugin or the file system.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "core/base/error.hpp"

namespace tenon {

class Config;
class Download;
class Runtime;

struct File {
  using Bytes = std::span<const std::byte>;

  Bytes bytes;
  /// Gives back the memory behind a part, if that can be read again. It keeps the bytes alive.
  std::function<void(Bytes part)> release_pages = [](Bytes) {};
};

/// Serves one load, on one thread.
class Fetcher {
 public:
  enum class Subject { kModel, kLoneFile };

  /// `location` is what the application asked for.
  Fetcher(Runtime& runtime, const Config& config, const std::string& location, Subject subject);
  ~Fetcher();

  /// Calls `load`, and again if it throws and a source has other copies of the files. The sources
  /// keep their downloads only when it succeeds.
  void attempt(const std::function<void()>& load);

  /// Whether it lies in the file system, where folders can be listed.
  bool is_local(const std::string& location) const;
  /// Where a file that a model names is. `model` is empty for one in memory.
  std::string locate(const std::string& model, const std::string& name) const;

  /// `byte_count` and `version` are for the sources; see tenon_file_request.
  File open(const std::string& location, uint64_t byte_count = 0, const char* version = nullptr);
  /// Nothing if there is no such file.
  std::optional<File> find(const std::string& location);

 private:
  struct Wanted;

  std::optional<File> read(const Wanted& wanted);
  std::string rewritten(const std::string& location) const;
  std::optional<File> download(const Wanted& wanted, const std::string& address);

  Runtime& runtime_;
  const Config& config_;
  /// What the sources call the download.
  std::string location_;
  Subject subject_;
  /// By the name of the source.
  std::map<std::string, std::unique_ptr<Download>> downloads_;
};

}  // namespace tenon

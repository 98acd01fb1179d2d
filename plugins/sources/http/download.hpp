// The files of one model, from the server or the cache as the strategy says.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "cache.hpp"
#include "transfer.hpp"

namespace tenon::http {

enum class Strategy { kLatest, kNetworkFirst, kCacheFirst, kNetworkOnly, kCacheOnly };

struct DownloadSettings {
  Strategy strategy;
  std::optional<Cache> cache;
  bool save;
  ClientSettings client;
  int64_t retries;
  // For all of a model's files; 0 is none.
  milliseconds time_limit;
  uint64_t byte_limit;
};

class Download {
 public:
  Download(plugin::Context context, const DownloadSettings& settings, const std::string& url,
           Subject subject);

  std::optional<std::string> fetch(const plugin::Fetch& file);
  void keep();
  bool retry(const Error& failure);

 private:
  /// One pass over a model's files. It never mixes the cached copy with the server's, except for
  /// files that are known to be the same in both.
  struct Attempt {
    enum Origin { kCache, kChangedFiles, kServer, kServerAfresh } origin;
    std::map<std::string, StoredFile> files = {};
    uint64_t received_bytes = 0;
    bool used_old_bytes = false;
    bool received_files = false;
    bool fetch_failed = false;
    bool perhaps_cut_short = false;
  };

  Attempt::Origin first_origin() const;
  bool has_copy() const { return entry_ && entry_->copy(); }
  bool can_fall_back() const;
  const StoredFile* cached(const plugin::Fetch& file) const;

  std::optional<std::string> from_cache(const plugin::Fetch& file);
  std::optional<std::string> from_server(const plugin::Fetch& file);
  std::optional<std::string> receive(const plugin::Fetch& file, const fs::path& folder);
  std::string reuse(const plugin::Fetch& file, const StoredFile& stored);
  TransferPolicy policy() const;

  plugin::Context context_;
  Strategy strategy_;
  Subject subject_;
  bool saving_;
  int64_t retries_;
  uint64_t byte_limit_;
  std::optional<Clock::time_point> deadline_;
  Client client_;
  std::optional<CacheEntry> entry_;
  std::optional<ScratchFolder> scratch_;
  Attempt attempt_{};
};

}  // namespace tenon::http

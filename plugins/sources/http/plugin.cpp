// The source for http and https URLs: its configuration keys, and what they mean.
#include "tenon/plugin.hpp"

#include <algorithm>

#include "download.hpp"

namespace tenon::http {
namespace {

/// Keeps a time in nanoseconds, or a size in bytes, from overflowing.
int64_t bounded_count(const plugin::Settings& settings, std::string_view key) {
  return std::min(settings.count(key), int64_t{1} << 40);
}

Strategy strategy_named(const std::string& name) {
  const std::map<std::string, Strategy> strategies{
      {"latest", Strategy::kLatest},         {"networkFirst", Strategy::kNetworkFirst},
      {"cacheFirst", Strategy::kCacheFirst}, {"networkOnly", Strategy::kNetworkOnly},
      {"cacheOnly", Strategy::kCacheOnly},
  };
  return strategies.at(name);
}

std::optional<Cache> cache_for(const plugin::SourceSetup& setup) {
  const std::string chosen = setup.settings.text("cache.dir");
  if (chosen.empty() && setup.cache_folder.empty()) {
    return std::nullopt;
  }
  return Cache(chosen.empty() ? path_from(setup.cache_folder) / "downloads" : path_from(chosen),
               bounded_count(setup.settings, "cache.max_mb") << 20);
}

DownloadSettings settings_for(const plugin::SourceSetup& setup) {
  const plugin::Settings& settings = setup.settings;
  return {
      .strategy = strategy_named(settings.text("cache.strategy")),
      .cache = cache_for(setup),
      .save = settings.flag("cache.save"),
      .client = {milliseconds(bounded_count(settings, "timeout_ms")), settings.text("proxy"),
                 settings.text("ca_file")},
      .retries = settings.count("retries"),
      .time_limit = milliseconds(bounded_count(settings, "total_timeout_ms")),
      .byte_limit = static_cast<uint64_t>(bounded_count(settings, "max_mb")) << 20,
  };
}

struct HttpSource : Download {
  static constexpr const char* kName = "http";
  static constexpr const char* kSchemes = "http|https";

  static std::vector<plugin::Option> options() {
    return {
        {"cache.strategy", TENON_OPTION_CHOICE, "latest", "When to ask the server",
         "latest|networkFirst|cacheFirst|networkOnly|cacheOnly"},
        {"cache.save", TENON_OPTION_BOOL, "true", "Keep downloads in the cache"},
        {"cache.dir", TENON_OPTION_PATH, "", "Its folder; empty is in runtime.cache_dir"},
        {"cache.max_mb", TENON_OPTION_COUNT, "4096", "Its size limit in MiB; 0 is none"},
        {"timeout_ms", TENON_OPTION_COUNT, "30000", "Longest silence of a server; 0 is no limit"},
        {"total_timeout_ms", TENON_OPTION_COUNT, "0", "Time for all of a model; 0 is no limit"},
        {"max_mb", TENON_OPTION_COUNT, "32768", "MiB for all of a model; 0 is no limit"},
        {"retries", TENON_OPTION_COUNT, "3", "Further tries of a request that fails"},
        {"proxy", TENON_OPTION_TEXT, "", "A proxy's URL, or none; empty asks the environment"},
        {"ca_file", TENON_OPTION_PATH, "", "Certificates to trust in place of the system's"},
    };
  }

  HttpSource(const plugin::SourceSetup& setup, const std::string& url)
      : Download(setup.context, settings_for(setup), url,
                 setup.lone_file ? Subject::kLoneFile : Subject::kModel) {}

  static std::vector<plugin::CachedDownload> list(const plugin::SourceSetup& setup) {
    const std::optional<Cache> cache = cache_for(setup);
    return cache ? cache->list() : std::vector<plugin::CachedDownload>();
  }

  static void clear(const plugin::SourceSetup& setup, const std::optional<std::string>& url) {
    if (const std::optional<Cache> cache = cache_for(setup)) {
      cache->clear(url);
    }
  }
};

}  // namespace
}  // namespace tenon::http

TENON_PLUGIN(TENON_HTTP_VERSION, tenon::http::HttpSource)

// What a source is called with, and its C table. source.h says what each call promises.
#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <vector>

#include "tenon/plugin/options.hpp"
#include "tenon/plugin/source.h"

namespace tenon::plugin {

/// Outlives the download that is made with it.
struct SourceSetup {
  Context context;
  Settings settings;
  std::string cache_folder;
  bool lone_file = false;
};

/// One file to fetch.
class Fetch {
 public:
  explicit Fetch(const tenon_fetch_args& args) : args_(args) {}

  bool optional() const { return args_.optional != 0; }
  std::string url() const { return args_.url; }
  std::string address() const { return args_.address; }
  /// 0 and empty when the format does not know them.
  uint64_t byte_count() const { return args_.byte_count; }
  std::string version() const { return args_.version != nullptr ? args_.version : ""; }
  /// Returns whether to go on.
  [[nodiscard]] bool progress(uint64_t received, uint64_t total) const noexcept {
    return args_.progress(args_.progress_user, received, total) == 0;
  }

 private:
  const tenon_fetch_args& args_;
};

struct CachedDownload {
  std::string url;
  uint64_t byte_count = 0;
  int64_t saved_at = 0;
  int64_t used_at = 0;
};

/// An object is one download; `fetch` gives a path, or nothing. The class may also have
///   static std::vector<Option> options();
///   void keep();
///   bool retry(const Error& failure);
///   static std::vector<CachedDownload> list(const SourceSetup&);
///   static void clear(const SourceSetup&, const std::optional<std::string>& url);
template <class T>
concept Source = requires(T download, const Fetch& file) {
  { T::kName } -> std::convertible_to<const char*>;
  { T::kSchemes } -> std::convertible_to<const char*>;
  requires std::constructible_from<T, const SourceSetup&, const std::string&>;
  { download.fetch(file) } -> std::convertible_to<std::optional<std::string>>;
};

namespace detail {

template <Source T>
class SourceTable {
 public:
  static tenon_url_source make() {
    tenon_url_source table{};
    table.size = sizeof(tenon_url_source);
    table.name = T::kName;
    table.schemes = T::kSchemes;
    table.option_count = OptionTable::of<T>().size();
    table.options = OptionTable::of<T>().data();
    table.open = open;
    table.fetch = fetch;
    table.close = close;
    if constexpr (requires { &T::keep; }) {
      table.keep = keep;
    }
    if constexpr (requires { &T::retry; }) {
      table.retry = retry;
    }
    if constexpr (requires { &T::list; }) {
      table.list = list;
    }
    if constexpr (requires { &T::clear; }) {
      table.clear = clear;
    }
    return table;
  }

 private:
  struct Download {
    Download(const tenon_source_setup& raw, const std::string& url)
        : setup(setup_from(raw)), source(setup, url) {}

    SourceSetup setup;
    T source;
    std::optional<std::string> last_path;
  };

  static SourceSetup setup_from(const tenon_source_setup& raw) {
    return {Context(raw.context), OptionTable::of<T>().settings(raw.values), raw.cache_folder,
            raw.lone_file != 0};
  }

  static tenon_error* TENON_CALL open(const tenon_source_setup* setup, const char* url,
                                      void** download) {
    return guarded([&] { *download = new Download(*setup, url); });
  }

  static tenon_error* TENON_CALL fetch(void* download, const tenon_fetch_args* args,
                                       const char** path) {
    return guarded([&] {
      Download& self = *static_cast<Download*>(download);
      self.last_path = self.source.fetch(Fetch(*args));
      *path = self.last_path ? self.last_path->c_str() : nullptr;
    });
  }

  static void TENON_CALL close(void* download) { delete static_cast<Download*>(download); }

  static tenon_error* TENON_CALL keep(void* download) {
    return guarded([&] { static_cast<Download*>(download)->source.keep(); });
  }

  static int32_t TENON_CALL retry(void* download, const tenon_error* failure) {
    try {
      const Error error(host->error_code(failure), host->error_message(failure));
      return static_cast<Download*>(download)->source.retry(error) ? 1 : 0;
    } catch (...) {
      return 0;  // the first failure is the one to report
    }
  }

  static tenon_error* TENON_CALL list(const tenon_source_setup* setup, tenon_cache_entry_fn visit,
                                      void* user) {
    return guarded([&] {
      for (const CachedDownload& cached : T::list(setup_from(*setup))) {
        const tenon_cache_entry entry{sizeof(tenon_cache_entry), cached.url.c_str(),
                                      cached.byte_count, cached.saved_at, cached.used_at};
        visit(user, &entry);
      }
    });
  }

  static tenon_error* TENON_CALL clear(const tenon_source_setup* setup, const char* url) {
    return guarded([&] {
      T::clear(setup_from(*setup), url != nullptr ? std::optional<std::string>(url) : std::nullopt);
    });
  }
};

}  // namespace detail
}  // namespace tenon::plugin

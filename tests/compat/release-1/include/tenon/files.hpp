// Where models come from and go to: files.h with ownership and exceptions.
//
//   tenon::Options options{{"cache.strategy", "cacheFirst"}};
//   tenon::set_progress(options, [](std::string_view url, uint64_t received, uint64_t total) {
//     return true;  // go on
//   });
//   tenon::Model model = runtime.load("https://example.com/models/resnet18/", options);
#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tenon/files.h"
#include "tenon/tenon.hpp"

namespace tenon {
inline namespace api {

/// A file's bytes, and whatever keeps them alive.
class Contents {
 public:
  /// Without an owner, the bytes must outlive every model that is made from them.
  explicit Contents(std::span<const std::byte> bytes, std::shared_ptr<const void> owner = {})
      : bytes_(bytes), owner_(std::move(owner)) {}
  Contents(std::vector<std::byte> bytes) { own(std::move(bytes)); }
  Contents(std::string bytes) { own(std::move(bytes)); }

  std::span<const std::byte> bytes() const { return bytes_; }

 private:
  template <class Container>
  void own(Container container) {
    auto owner = std::make_shared<const Container>(std::move(container));
    bytes_ = std::as_bytes(std::span(*owner));
    owner_ = std::move(owner);
  }

  std::span<const std::byte> bytes_;
  std::shared_ptr<const void> owner_;
};

// What the first two throw fails the load. An exception from the third cancels it.
using UrlRewriter = std::function<std::string(const std::string& url)>;
/// Gives nothing if there is no such file.
using Reader = std::function<std::optional<Contents>(const std::string& location)>;
/// Returns whether to go on.
using Progress = std::function<bool(std::string_view url, uint64_t received, uint64_t total)>;

namespace handles {

template <class Function>
tenon_error* TENON_CALL forward_for_blob(void* user, const char* location, tenon_blob* blob) {
  try {
    if (std::optional<Contents> result{(*static_cast<Function*>(user))(location)}) {
      const std::span<const std::byte> bytes = result->bytes();
      auto* owner = new Contents(std::move(*result));
      // An empty file still needs an address.
      *blob = {bytes.empty() ? static_cast<const void*>(owner) : bytes.data(), bytes.size(),
               [](void* held) { delete static_cast<Contents*>(held); }, owner};
    }
    return nullptr;
  } catch (const Error& error) {
    return tenon_error_create(error.code(), error.what());
  } catch (const std::exception& error) {
    return tenon_error_create(TENON_ERROR_INVALID_MODEL, error.what());
  } catch (...) {
    return tenon_error_create(TENON_ERROR_INTERNAL, "an unknown exception");
  }
}

inline int32_t TENON_CALL forward_progress(void* user, const char* url, uint64_t received,
                                           uint64_t total) {
  try {
    return (*static_cast<Progress*>(user))(url, received, total) ? 0 : 1;
  } catch (...) {
    return 1;
  }
}

struct Callbacks {
  template <class Function, class Setter, class Forwarder>
  static void set(Options& options, Function function, Setter setter, Forwarder forward) {
    const auto shared = std::make_shared<Function>(std::move(function));
    options.kept_.push_back(shared);  // first, since it may throw
    check(setter(options.raw(), *shared ? forward : nullptr, shared.get()));
  }
};

}  // namespace handles

inline void set_url_rewriter(Options& options, UrlRewriter rewriter) {
  handles::Callbacks::set(options, std::move(rewriter), tenon_options_set_url_rewriter,
                          &handles::forward_for_blob<UrlRewriter>);
}

/// For archives and encrypted models. It replaces the file system and the source plugins.
inline void set_reader(Options& options, Reader reader) {
  handles::Callbacks::set(options, std::move(reader), tenon_options_set_reader,
                          &handles::forward_for_blob<Reader>);
}

inline void set_progress(Options& options, Progress progress) {
  handles::Callbacks::set(options, std::move(progress), tenon_options_set_progress,
                          &handles::forward_progress);
}

/// Reads any file, such as a picture, in the way that Runtime::load would.
inline Contents fetch(const Runtime& runtime, const std::string& location,
                      const Options& options = {}) {
  const auto blob =
      handles::call<tenon_blob>(tenon_fetch, runtime.raw(), location.c_str(), options.raw());
  return Contents({static_cast<const std::byte*>(blob.data), blob.byte_count},
                  std::shared_ptr<void>(blob.owner, blob.release));
}

/// Writes the model at `location` as a package in the folder `path`.
inline void convert(const Runtime& runtime, const std::string& location, const std::string& path,
                    const std::string& encoding = "raw", const Options& options = {}) {
  handles::check(tenon_convert(runtime.raw(), location.c_str(), options.raw(), "package",
                               encoding.c_str(), path.c_str()));
}

struct CacheEntry {
  std::string url;
  uint64_t byte_count = 0;
  int64_t saved_at = 0;  ///< In seconds since 1970.
  int64_t used_at = 0;
};

inline std::vector<CacheEntry> list_cache(const Runtime& runtime, const Options& options = {}) {
  std::vector<CacheEntry> entries;
  const auto add = [](void* user, const tenon_cache_entry* entry) {
    static_cast<std::vector<CacheEntry>*>(user)->push_back(
        {entry->url, entry->byte_count, entry->saved_at, entry->used_at});
  };
  handles::check(tenon_cache_list(runtime.raw(), options.raw(), add, &entries));
  return entries;
}

/// Removes the entry for a URL, or all of them.
inline void clear_cache(const Runtime& runtime, const std::optional<std::string>& url = {},
                        const Options& options = {}) {
  handles::check(tenon_cache_clear(runtime.raw(), options.raw(), url ? url->c_str() : nullptr));
}

}  // namespace api
}  // namespace tenon

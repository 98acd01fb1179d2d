#include "core/import/fetcher.hpp"

#include <algorithm>

#include "core/import/download.hpp"
#include "core/runtime/registry.hpp"
#include "core/runtime/runtime.hpp"
#include "sdk/support/confinement.hpp"
#include "sdk/support/location.hpp"
#include "sdk/support/mapped_file.hpp"
#include "sdk/support/paths.hpp"
#include "sdk/support/url.hpp"

namespace tenon {
namespace {

constexpr int kMostAttempts = 3;

File mapped_file(const std::string& path) {
  const auto file = std::make_shared<const MappedFile>(path);
  return {file->bytes(), [file](File::Bytes part) { file->release_pages(part); }};
}

/// Calls one of the application's callbacks that give a blob, and takes that over.
template <class Function>
std::optional<File> ask_application(const Callback<Function>& callback, const std::string& text) {
  const std::shared_ptr<tenon_blob> blob(new tenon_blob(), [](const tenon_blob* done) {
    if (done->release != nullptr) {
      done->release(done->owner);
    }
    delete done;
  });
  check(callback(text.c_str(), blob.get()));
  if (blob->data == nullptr) {
    return std::nullopt;
  }
  return File{{static_cast<const std::byte*>(blob->data), blob->byte_count},
              [blob](File::Bytes) {}};
}

std::string source_for(const Registry& registry, const std::string& scheme) {
  for (const Offer* offer : registry.offers(OfferKind::kSource)) {
    if (std::count(offer->schemes.begin(), offer->schemes.end(), scheme) > 0) {
      return offer->name;
    }
  }
  fail(TENON_ERROR_UNAVAILABLE, "no plugin offers a source for {}:// URLs; see `tenon plugins`",
       scheme);
}

}  // namespace

struct Fetcher::Wanted {
  const std::string& location;
  bool optional;
  uint64_t byte_count = 0;
  const char* version = nullptr;
};

Fetcher::Fetcher(Runtime& runtime, const Config& config, const std::string& location,
                 Subject subject)
    : runtime_(runtime), config_(config), location_(location), subject_(subject) {}

Fetcher::~Fetcher() = default;

void Fetcher::attempt(const std::function<void()>& load) {
  for (int attempts = 1;; ++attempts) {
    try {
      load();
      break;
    } catch (const Error& error) {
      const auto offers_more = [&error](const auto& entry) { return entry.second->retry(error); };
      if (error.code() == TENON_ERROR_CANCELLED || attempts == kMostAttempts ||
          std::count_if(downloads_.begin(), downloads_.end(), offers_more) == 0) {
        throw;
      }
    }
  }
  for (const auto& [source, download] : downloads_) {
    download->keep();
  }
}

bool Fetcher::is_local(const std::string& location) const {
  return !config_.callbacks().read && scheme_of(location).empty();
}

std::string Fetcher::locate(const std::string& model, const std::string& name) const {
  const std::string folder = config_.text("model.weight_dir");
  if (!folder.empty()) {
    return is_local(folder) ? resolve_in_folder(folder, name)
                            : location_inside(folder, checked_relative_name(name));
  }
  if (!is_local(model)) {
    return location_beside(model, checked_relative_name(name));
  }
  require(!model.empty(),
          "it keeps data in '{}', so it must be loaded from a path, or with model.weight_dir",
          name);
  return resolve_beside_model(model, name);
}

File Fetcher::open(const std::string& location, uint64_t byte_count, const char* version) {
  std::optional<File> file = read({location, false, byte_count, version});
  require(file.has_value(), "cannot read '{}': there is no such file", without_secrets(location));
  return std::move(*file);
}

std::optional<File> Fetcher::find(const std::string& location) {
  return read({location, true});
}

std::optional<File> Fetcher::read(const Wanted& wanted) {
  std::string address;
  try {
    address = rewritten(wanted.location);
    if (config_.callbacks().read) {
      return ask_application(config_.callbacks().read, address);
    }
    if (!is_local(address)) {
      return download(wanted, address);
    }
  } catch (const Error& error) {
    fail(error.code(), "cannot read '{}': {}", without_secrets(wanted.location), error.what());
  }
  if (wanted.optional && (!path_exists(address) || is_folder(address))) {
    return std::nullopt;
  }
  return mapped_file(address);
}

std::string Fetcher::rewritten(const std::string& location) const {
  const auto& rewrite = config_.callbacks().rewrite_url;
  const std::optional<File> result =
      rewrite && !scheme_of(location).empty() ? ask_application(rewrite, location) : std::nullopt;
  if (!result || result->bytes.empty()) {
    return location;
  }
  return {reinterpret_cast<const char*>(result->bytes.data()), result->bytes.size()};
}

std::optional<File> Fetcher::download(const Wanted& wanted, const std::string& address) {
  const std::string source = source_for(runtime_.registry(), scheme_of(address));
  if (!downloads_.contains(source)) {
    const std::string& url = scheme_of(location_).empty() ? wanted.location : location_;
    downloads_.emplace(source, std::make_unique<Download>(runtime_, config_, source, url,
                                                          subject_ == Subject::kLoneFile));
  }
  Download& download = *downloads_.at(source);
  const std::optional<std::string> path = download.fetch({
      .size = sizeof(tenon_fetch_args),
      .optional = wanted.optional ? 1 : 0,
      .url = wanted.location.c_str(),
      .address = address.c_str(),
      .byte_count = wanted.byte_count,
      .version = wanted.version,
  });
  if (!path) {
    return std::nullopt;
  }
  File file = mapped_file(*path);
  download.report_complete(wanted.location, file.bytes.size());
  return file;
}

}  // namespace tenon

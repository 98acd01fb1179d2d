#include "download.hpp"

#include <fmt/core.h>

namespace tenon::http {
namespace {

std::string version_id(const plugin::Fetch& file) {
  return file.version().empty() ? "" : id_of(file.version());
}

}  // namespace

Download::Download(plugin::Context context, const DownloadSettings& settings,
                   const std::string& url, Subject subject)
    : context_(context),
      strategy_(settings.strategy),
      subject_(subject),
      saving_(settings.save && settings.cache && strategy_ != Strategy::kCacheOnly),
      retries_(settings.retries),
      byte_limit_(settings.byte_limit > 0 ? settings.byte_limit : UINT64_MAX),
      client_(settings.client) {
  if (settings.time_limit.count() > 0) {
    deadline_ = Clock::now() + settings.time_limit;
  }
  if (settings.cache) {
    entry_.emplace(*settings.cache, url, subject, saving_);
  }
  attempt_.origin = first_origin();
}

Download::Attempt::Origin Download::first_origin() const {
  if (strategy_ == Strategy::kCacheOnly || (strategy_ == Strategy::kCacheFirst && has_copy())) {
    return Attempt::kCache;
  }
  if (strategy_ == Strategy::kNetworkOnly) {
    return Attempt::kServerAfresh;
  }
  return strategy_ == Strategy::kLatest ? Attempt::kChangedFiles : Attempt::kServer;
}

bool Download::can_fall_back() const {
  return has_copy() && (strategy_ == Strategy::kLatest || strategy_ == Strategy::kNetworkFirst);
}

/// Null unless it agrees with all that the format knows of the file.
const StoredFile* Download::cached(const plugin::Fetch& file) const {
  if (!has_copy()) {
    return nullptr;
  }
  const auto found = entry_->copy()->files.find(key_of(file.url()));
  if (found == entry_->copy()->files.end()) {
    return nullptr;
  }
  const StoredFile& stored = found->second;
  const bool same_size = file.byte_count() == 0 || file.byte_count() == stored.byte_count;
  const bool same_version = file.version().empty() || version_id(file) == stored.version;
  return same_size && same_version ? &stored : nullptr;
}

std::optional<std::string> Download::fetch(const plugin::Fetch& file) {
  try {
    return attempt_.origin == Attempt::kCache ? from_cache(file) : from_server(file);
  } catch (const Error&) {
    attempt_.fetch_failed = true;
    throw;
  }
}

std::optional<std::string> Download::from_cache(const plugin::Fetch& file) {
  if (const StoredFile* stored = cached(file)) {
    return reuse(file, *stored);
  }
  if (file.optional() && has_copy()) {
    return std::nullopt;
  }
  throw Error(TENON_ERROR_UNAVAILABLE,
              strategy_ == Strategy::kCacheOnly
                  ? "it is not in the cache, and cache.strategy is cacheOnly"
                  : "it is not in the cache");
}

std::optional<std::string> Download::from_server(const plugin::Fetch& file) {
  if (attempt_.origin == Attempt::kChangedFiles && !file.version().empty()) {
    if (const StoredFile* stored = cached(file)) {
      return reuse(file, *stored);
    }
  }
  if (saving_) {
    try {
      entry_->require_writable();
      return receive(file, entry_->folder());
    } catch (const WriteError& error) {
      context_.log(TENON_LOG_WARNING, fmt::format("the download is not kept: {}", error.what()));
      saving_ = false;
    }
  }
  if (!scratch_) {
    scratch_.emplace();
  }
  return receive(file, scratch_->path());
}

std::optional<std::string> Download::receive(const plugin::Fetch& file, const fs::path& folder) {
  const std::string key = key_of(file.url());
  const StoredFile* known = attempt_.origin == Attempt::kChangedFiles ? cached(file) : nullptr;
  PartialFile partial(folder, key);
  if (attempt_.origin == Attempt::kServerAfresh) {
    partial.discard();
  }
  const Outcome outcome = transfer(client_, context_, policy(), file, known, partial);
  if (outcome == Outcome::kUnchanged || outcome == Outcome::kAbsent) {
    partial.discard();
    return outcome == Outcome::kUnchanged ? std::optional(reuse(file, *known)) : std::nullopt;
  }
  attempt_.received_files = true;
  attempt_.received_bytes += partial.size();
  attempt_.perhaps_cut_short |= outcome == Outcome::kPerhapsCutShort;
  attempt_.used_old_bytes |= partial.is_inherited();
  StoredFile& stored = attempt_.files[key];
  stored = {"", partial.size(), version_id(file), partial.validator()};
  stored.name = partial.finish();
  return text_of(folder / stored.name);
}

std::string Download::reuse(const plugin::Fetch& file, const StoredFile& stored) {
  attempt_.used_old_bytes = true;
  attempt_.files[key_of(file.url())] = stored;
  return text_of(entry_->folder() / stored.name);
}

TransferPolicy Download::policy() const {
  TransferPolicy policy{retries_, !can_fall_back(), deadline_,
                        byte_limit_ - attempt_.received_bytes};
  if (attempt_.origin == Attempt::kServerAfresh) {
    policy.intermediaries = Intermediaries::kBypass;
  } else if (attempt_.origin == Attempt::kChangedFiles) {
    policy.intermediaries = Intermediaries::kRevalidate;
  }
  return policy;
}

void Download::keep() {
  if (saving_ && attempt_.received_files) {
    // A format would have refused a model that is cut short.
    if (subject_ == Subject::kLoneFile && attempt_.perhaps_cut_short) {
      throw Error(TENON_ERROR_UNAVAILABLE, "the server gave no length, so it may be cut short");
    }
    entry_->commit(std::move(attempt_.files));
  } else if (attempt_.used_old_bytes && has_copy()) {
    entry_->mark_used();
  }
}

bool Download::retry(const Error& failure) {
  // What was good when it was stored has been damaged since, or does not go with the new files.
  const bool doubts_old_bytes =
      attempt_.used_old_bytes && failure.code() == TENON_ERROR_INVALID_MODEL;
  const bool lacks_files = attempt_.fetch_failed || attempt_.files.empty();
  const bool was_cached = attempt_.origin == Attempt::kCache;
  const bool afresh = was_cached
                          ? strategy_ == Strategy::kCacheFirst && (doubts_old_bytes || lacks_files)
                          : doubts_old_bytes;
  if (afresh) {
    context_.log(TENON_LOG_INFO, fmt::format("downloading afresh: {}", failure.what()));
    attempt_ = {Attempt::kServerAfresh};
    return true;
  }
  if (!was_cached && can_fall_back() && (attempt_.received_files || lacks_files)) {
    context_.log(TENON_LOG_WARNING, fmt::format("using the cached copy: {}", failure.what()));
    attempt_ = {Attempt::kCache};
    return true;
  }
  return false;
}

}  // namespace tenon::http

#include "core/import/source.hpp"

#include <algorithm>
#include <functional>

#include "sdk/support/lookalike.hpp"
#include "sdk/support/paths.hpp"
#include "sdk/support/text.hpp"
#include "sdk/support/url.hpp"

namespace {

/// Each is a mapping, and Linux gives a process 65,530 of those, its threads' stacks included.
constexpr size_t kMostNamedFiles = 20'000;

bool lies_within(tenon_source::Bytes part, tenon_source::Bytes whole) {
  const std::less_equal<> in_order;
  return in_order(whole.data(), part.data()) &&
         in_order(part.data() + part.size(), whole.data() + whole.size());
}

/// Weights may be any bytes, so a page or an archive in their place would give wrong answers.
void check_named_file(const tenon_file_request& request, tenon_source::Bytes bytes,
                      const std::string& shown) {
  using tenon::Lookalike;
  const Lookalike* other = tenon::find_lookalike(bytes);
  const bool has_wrong_size = request.byte_count != 0 && bytes.size() != request.byte_count;
  if (other != nullptr && other->kind != Lookalike::kForeign) {
    const std::string extension = tenon::lowercase(tenon::extension_of(request.path));
    const bool is_meant = !extension.empty() && extension == other->extension;
    const bool has_stated_size = request.byte_count != 0 && !has_wrong_size;
    tenon::require(is_meant || has_stated_size, "'{}' is {}", shown, other->description);
  }
  tenon::require(
      !has_wrong_size,
      "'{}' has {} bytes, but should have {}: it is cut short, or belongs to another model", shown,
      bytes.size(), request.byte_count);
}

}  // namespace

tenon_source::Bytes tenon_source::map(const tenon_file_request& request) {
  if (const auto known = by_name_.find(request.path); known != by_name_.end()) {
    return known->second;
  }
  const std::string location = fetcher_->locate(location_, request.path);
  if (!by_location_.contains(location)) {
    tenon::require(by_location_.size() < kMostNamedFiles, "the model names more than {} files",
                   kMostNamedFiles);
    files_.push_back(fetcher_->open(location, request.byte_count, request.version));
    byte_count_ += files_.back().bytes.size();
    by_location_.emplace(location, files_.back().bytes);
  }
  const Bytes bytes = by_location_.at(location);
  check_named_file(request, bytes, tenon::without_secrets(location));
  by_name_.emplace(request.path, bytes);
  return bytes;
}

tenon::StoredBytes tenon_source::stored(std::string encoding, Bytes part) const {
  if (part.empty()) {
    return {std::move(encoding), part, [] {}};
  }
  // From the back, since a model with a file for each weight has only just named this one.
  const auto file = std::find_if(files_.rbegin(), files_.rend(), [part](const tenon::File& each) {
    return lies_within(part, each.bytes);
  });
  if (file == files_.rend()) {
    tenon::fail(TENON_ERROR_INTERNAL, "the format gave encoded bytes from outside its source");
  }
  return {std::move(encoding), part, [release = file->release_pages, part] { release(part); }};
}

void tenon_source::release_pages() const {
  for (const tenon::File& file : files_) {
    file.release_pages(file.bytes);
  }
}

#include "core/import/source.hpp"

#include <functional>

#include "core/platform/paths.hpp"

namespace {

bool lies_within(tenon_source::Bytes part, tenon_source::Bytes whole) {
  const std::less_equal<> in_order;
  return in_order(whole.data(), part.data()) &&
         in_order(part.data() + part.size(), whole.data() + whole.size());
}

}  // namespace

tenon_source::tenon_source(std::string path) : path_(std::move(path)) {
  const auto file = std::make_shared<const tenon::MappedFile>(path_);
  bytes_ = file->bytes();
  files_.emplace(bytes_.data(), file);
}

tenon_source::Bytes tenon_source::map(const std::string& name) {
  tenon::require(!path_.empty(), "it keeps data in '{}', so it must be loaded from a path", name);
  if (!named_.contains(name)) {
    const auto file =
        std::make_shared<const tenon::MappedFile>(tenon::resolve_beside_model(path_, name));
    named_.emplace(name, file->bytes());
    files_.emplace(file->bytes().data(), file);
  }
  return named_.at(name);
}

tenon::StoredBytes tenon_source::stored(std::string encoding, Bytes part) const {
  if (part.empty() || (path_.empty() && lies_within(part, bytes_))) {
    return {std::move(encoding), part, [] {}};
  }
  const auto after = files_.upper_bound(part.data());
  if (after == files_.begin() || !lies_within(part, std::prev(after)->second->bytes())) {
    tenon::fail(TENON_ERROR_INTERNAL, "the format gave encoded bytes from outside its source");
  }
  return {std::move(encoding), part,
          [file = std::prev(after)->second, part] { file->release_pages(part); }};
}

void tenon_source::release_pages() const {
  for (const auto& [start, file] : files_) {
    file->release_pages(file->bytes());
  }
}

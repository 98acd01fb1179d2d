#include "core/import/model_file.hpp"

#include <algorithm>
#include <string_view>

#include "core/runtime/registry.hpp"
#include "sdk/support/location.hpp"
#include "sdk/support/lookalike.hpp"
#include "sdk/support/paths.hpp"
#include "sdk/support/text.hpp"
#include "sdk/support/url.hpp"

namespace tenon {
namespace {

using Locations = std::vector<std::string>;

bool claims(const Offer& format, const std::string& location) {
  const std::string name = file_name_of(location);
  const std::string extension = lowercase(extension_of(name));
  return std::count(format.extensions.begin(), format.extensions.end(), extension) > 0 ||
         std::count(format.index_files.begin(), format.index_files.end(), name) > 0;
}

/// Every format, those that claim the file's name first.
std::vector<const Offer*> formats_for(const Registry& registry, const std::string& location) {
  std::vector<const Offer*> formats = registry.offers(OfferKind::kFormat);
  std::stable_partition(formats.begin(), formats.end(),
                        [&](const Offer* format) { return claims(*format, location); });
  return formats;
}

bool is_named_as_model(const Registry& registry, const std::string& location) {
  const std::vector<const Offer*> formats = formats_for(registry, location);
  return !formats.empty() && claims(*formats.front(), location);
}

/// Null if there is none.
const Offer* recognising_format(Registry& registry, const ModelFile& model) {
  const File::Bytes bytes = model.file.bytes;
  for (const Offer* offer : formats_for(registry, model.location)) {
    if (registry.format(offer->name).first.recognise(bytes.data(), bytes.size()) != 0) {
      return offer;
    }
  }
  return nullptr;
}

Locations index_files_in(const Registry& registry, const std::string& folder) {
  Locations locations;
  for (const Offer* format : registry.offers(OfferKind::kFormat)) {
    for (const std::string& name : format->index_files) {
      locations.push_back(location_inside(folder, name));
    }
  }
  return locations;
}

/// A folder stands for the model in it that is called "model", an index file, or its only model.
std::string model_in_folder(const Registry& registry, const std::string& folder) {
  Locations models = files_in(folder);
  std::erase_if(models, [&](const auto& path) { return !is_named_as_model(registry, path); });
  Locations usual = models;
  std::erase_if(usual,
                [](const auto& path) { return !path.ends_with("/model." + extension_of(path)); });
  if (usual.size() == 1) {
    return usual.front();
  }
  for (const std::string& path : index_files_in(registry, folder)) {
    if (path_exists(path)) {
      return path;
    }
  }
  require(!models.empty(), "{}: it is a folder with no model in it", folder);
  require(models.size() == 1, "{}: it is a folder with {} models in it; name one, such as {}",
          folder, models.size(), models.front());
  return models.front();
}

/// For what cannot be listed, and may be a folder or a file. Some servers answer every request with
/// a page, so the search goes on past a file that no format knows.
ModelFile search_for_model(Registry& registry, Fetcher& fetcher, const std::string& location) {
  Locations candidates = index_files_in(registry, location);
  if (!file_name_of(location).empty()) {
    candidates.push_back(location);
  }
  std::optional<ModelFile> doubtful;
  for (const std::string& candidate : candidates) {
    if (std::optional<File> file = fetcher.find(candidate)) {
      ModelFile model{candidate, std::move(*file)};
      if (recognising_format(registry, model) != nullptr) {
        return model;
      }
      if (!doubtful) {
        doubtful = std::move(model);
      }
    }
  }
  std::transform(candidates.begin(), candidates.end(), candidates.begin(), without_secrets);
  require(doubtful.has_value(),
          "{}: there is no model there, or access to it is denied; these were tried: {}",
          without_secrets(location), join(candidates, ", "));
  return std::move(*doubtful);
}

bool begins_as_text(File::Bytes bytes) {
  constexpr size_t kBytesRead = 256;
  const File::Bytes start = bytes.first(std::min(bytes.size(), kBytesRead));
  return std::all_of(start.begin(), start.end(), [](std::byte byte) {
    const auto letter = static_cast<char>(byte);
    return (letter >= ' ' && letter <= '~') || letter == '\n' || letter == '\r' || letter == '\t';
  });
}

}  // namespace

ModelFile open_model_file(Registry& registry, Fetcher& fetcher, const std::string& location) {
  if (!fetcher.is_local(location) && !is_named_as_model(registry, location)) {
    return search_for_model(registry, fetcher, location);
  }
  const bool names_folder = fetcher.is_local(location) && is_folder(location);
  const std::string found = names_folder ? model_in_folder(registry, location) : location;
  return {found, fetcher.open(found)};
}

std::string choose_format(Registry& registry, const ModelFile& model, bool is_model) {
  const std::vector<const Offer*> formats = formats_for(registry, model.location);
  if (formats.empty()) {
    fail(TENON_ERROR_UNAVAILABLE, "no plugin offers a model format; see `tenon plugins`");
  }
  if (is_model) {
    if (const Offer* format = recognising_format(registry, model)) {
      return format->name;
    }
    const std::string cause = what_it_is_instead(model.file.bytes);
    require(cause.empty(), "{}", cause);
  } else if (const Lookalike* other = find_lookalike(model.file.bytes)) {
    fail(TENON_ERROR_INVALID_MODEL, "the file is {}", other->description);
  }
  std::vector<std::string> names;
  names.reserve(formats.size());
  for (const Offer* format : formats) {
    names.push_back(format->name);
  }
  // The format that its name suggests can say best what is wrong with it.
  require(claims(*formats.front(), model.location), "the file is in none of the known formats ({})",
          join(names, ", "));
  const bool is_json = lowercase(extension_of(file_name_of(model.location))) == "json";
  require(!is_model || is_json || !begins_as_text(model.file.bytes),
          "the file is plain text, perhaps a server's error message");
  return names.front();
}

}  // namespace tenon

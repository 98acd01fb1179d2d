#include "core/runtime/registry.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/runtime/context.hpp"
#include "core/runtime/plugin_operator.hpp"
#include "os/library.hpp"
#include "os/system.hpp"
#include "sdk/support/files.hpp"
#include "sdk/support/paths.hpp"
#include "sdk/support/text.hpp"

namespace tenon {
namespace {

/// The folder that holds libtenon itself.
const std::string& own_library_folder() {
  static const char anchor = 0;
  // Never freed: a runtime may start while static objects are destroyed.
  static const auto* const folder =
      new std::string(folder_of(real_path(os::file_holding(&anchor))));
  return *folder;
}

/// The loader may know us by a relative path, so ask before the application can change directory.
[[maybe_unused]] const std::string& located_early = own_library_folder();

/// Whether the path leads somewhere new; if so, it is added to `seen`.
bool first_visit(const std::string& path, std::vector<std::string>& seen) {
  std::string real = real_path(path);
  if (std::find(seen.begin(), seen.end(), real) != seen.end()) {
    return false;
  }
  seen.push_back(std::move(real));
  return true;
}

}  // namespace

Registry::Registry(const Config& config, const Options& options, tenon_context& context)
    : context_(context) {
  const std::string own_folder = own_library_folder() + "/tenon";
  if (config.flag("runtime.probe")) {
    probe_.emplace(fmt::format("{}/{}", own_library_folder(), os::kProbeProgram),
                   config.count("runtime.probe_timeout_ms"), config.text("runtime.cache_dir"));
  }
  for (const tenon_plugin_entry_fn entry : options.linked_plugins) {
    add("(linked in)", entry);
  }

  const std::vector<std::string>& configured = config.list("runtime.plugin_path");
  std::vector<std::string> wanted = {own_folder};
  wanted.insert(wanted.end(), options.plugin_folders.begin(), options.plugin_folders.end());
  wanted.insert(wanted.end(), configured.begin(), configured.end());
  std::vector<std::string> seen;
  for (const std::string& folder : wanted) {
    if (!first_visit(folder, seen)) {
      continue;
    }
    folders_.push_back(folder);
    // An application that links its plugins in ships no folder.
    if (folder != own_folder || is_folder(folder)) {
      scan(folder, seen);
    }
  }
}

std::vector<const Offer*> Registry::offers(OfferKind kind) const {
  std::vector<const Offer*> found;
  for (const Library& library : libraries_) {
    for (const Offer& offer : library.manifest.offers) {
      if (offer.kind == kind) {
        found.push_back(&offer);
      }
    }
  }
  return found;
}

std::pair<const tenon_backend&, const Offer&> Registry::backend(const std::string& name) {
  const Loaded loaded = load(OfferKind::kBackend, name);
  return {loaded.plugin.backends[loaded.index], loaded.offer};
}

const tenon_decoder& Registry::decoder(const std::string& name) {
  const Loaded loaded = load(OfferKind::kDecoder, name);
  return loaded.plugin.decoders[loaded.index];
}

std::pair<const tenon_format&, const Offer&> Registry::format(const std::string& name) {
  const Loaded loaded = load(OfferKind::kFormat, name);
  return {loaded.plugin.formats[loaded.index], loaded.offer};
}

std::pair<const tenon_url_source&, const Offer&> Registry::source(const std::string& name) {
  const Loaded loaded = load(OfferKind::kSource, name);
  return {loaded.plugin.sources[loaded.index], loaded.offer};
}

std::shared_ptr<const Operator> Registry::find_operator(const std::string& name) {
  const Library* library = provider(OfferKind::kOperator, name);
  if (library == nullptr || library->described) {
    return library != nullptr ? library->described : nullptr;
  }
  const Loaded loaded = load(OfferKind::kOperator, name);
  return std::make_shared<Operator>(
      operator_from_plugin(name, loaded.plugin.operators[loaded.index]));
}

void Registry::examine_device(const std::string& backend, const std::vector<std::string>& values,
                              int64_t timeout_ms, const std::string& device) {
  const Library& library = *provider(OfferKind::kBackend, backend);
  if (!library.identity.empty()) {
    probe_->examine({library.path, library.identity, backend, values, timeout_ms}, device);
  }
}

void Registry::scan(const std::string& folder, std::vector<std::string>& seen) {
  std::vector<std::string> files;
  try {
    files = files_in(folder);
  } catch (const Error& error) {
    context_.log(TENON_LOG_WARNING, fmt::format("skipped a plugin folder: {}", error.what()));
  }
  for (const std::string& path : files) {
    if ((os::is_named_as_library(path) || describes_operator(path)) && first_visit(path, seen)) {
      add(path, nullptr);
    }
  }
}

void Registry::add(const std::string& path, tenon_plugin_entry_fn linked) {
  Library& library = libraries_.emplace_back(Library{path});
  std::vector<std::string> problems;
  Manifest found;
  try {
    found =
        linked != nullptr ? library.plugin.emplace(open_plugin(linked)).manifest : examine(library);
  } catch (const Error& error) {
    if (error.code() == TENON_ERROR_OUT_OF_MEMORY) {
      throw;  // which says nothing about the plugin
    }
    problems.emplace_back(error.what());
  }
  library.manifest.version = found.version;
  for (Offer& offer : found.offers) {
    if (const Library* earlier = provider(offer.kind, offer.name)) {
      problems.push_back(fmt::format("its {} '{}' is a duplicate of the one in {}",
                                     name_of(offer.kind), offer.name, earlier->path));
    } else {
      library.manifest.offers.push_back(std::move(offer));
    }
  }
  library.problem = join(problems, "; ");
  if (!problems.empty()) {
    const char* extent = library.manifest.offers.empty() ? "the" : "part of the";
    context_.log(TENON_LOG_WARNING,
                 fmt::format("skipped {} plugin {}: {}", extent, path, library.problem));
  }
}

Manifest Registry::examine(Library& library) {
  const std::string identity = file_identity(library.path);
  if (describes_operator(library.path)) {
    library.described = std::make_shared<Operator>(operator_from_file(library.path));
    return {"", {{OfferKind::kOperator, library.described->name}}};
  }
  std::optional<Verdict> verdict;
  if (probe_) {
    verdict = probe_->examine(library.path, identity);
    if (!verdict) {
      context_.log(TENON_LOG_INFO, fmt::format("{} does not start, so {} is loaded unguarded",
                                               probe_->program(), library.path));
    }
  }
  if (!verdict) {
    return library.plugin.emplace(open_plugin(library.path)).manifest;
  }
  if (!verdict->refusal.empty()) {
    throw Error(TENON_ERROR_UNAVAILABLE, verdict->refusal);
  }
  library.identity = identity;
  return verdict->manifest;
}

Library* Registry::provider(OfferKind kind, const std::string& name) {
  for (Library& library : libraries_) {
    for (const Offer& offer : library.manifest.offers) {
      if (offer.kind == kind && offer.name == name) {
        return &library;
      }
    }
  }
  return nullptr;
}

Registry::Loaded Registry::load(OfferKind kind, const std::string& name) {
  const std::string key = kind == OfferKind::kOperator ? name : lowercase(name);
  Library* library = provider(kind, key);
  if (library == nullptr) {
    fail(TENON_ERROR_UNAVAILABLE, "no plugin offers the {} '{}'; the folders searched were {}",
         name_of(kind), name, join(folders_, ", "));
  }

  const std::scoped_lock lock(loading_);
  try {
    // In a long-lived process, the file may have been replaced since the scan.
    if (!library->plugin && file_identity(library->path) != library->identity) {
      examine(*library);
    }
    if (!library->plugin) {
      library->plugin = open_plugin(library->path);
      context_.log(TENON_LOG_DEBUG, "loaded the plugin " + library->path);
    }
  } catch (const Error& error) {
    const bool may_pass = error.code() == TENON_ERROR_OUT_OF_MEMORY;
    fail(may_pass ? error.code() : TENON_ERROR_UNAVAILABLE, "cannot load {}: {}", library->path,
         error.what());
  }

  size_t index = 0;
  for (const Offer& offer : library->plugin->manifest.offers) {
    if (offer.kind == kind && offer.name == key) {
      return {*library->plugin, offer, index};
    }
    index += offer.kind == kind ? 1 : 0;
  }
  fail(TENON_ERROR_UNAVAILABLE, "{} no longer offers the {} '{}'", library->path, name_of(kind),
       name);
}

}  // namespace tenon

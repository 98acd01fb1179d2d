#include "folder.hpp"

#include <chrono>
#include <fstream>
#include <iterator>
#include <system_error>

#include "os/path.hpp"

namespace tenon::package {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTemporaryPrefix = "tenon-";
constexpr std::string_view kTemporarySuffix = ".tmp";

[[noreturn]] void cannot_write(const fs::path& path, const std::string& cause) {
  throw Error(TENON_ERROR_INVALID_ARGUMENT,
              fmt::format("cannot write '{}': {}", os::text_of(path), cause));
}

void check_written(const fs::path& path, const std::error_code& error) {
  if (error) {
    cannot_write(path, error.message());
  }
}

template <class Call>
auto writing_to(const fs::path& path, const Call& call) {
  try {
    return call();
  } catch (const std::system_error& error) {
    cannot_write(path, error.code().message());
  }
}

std::string contents_or_nothing(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) {
    return "";
  }
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (const fs::path& child : os::children_of(folder, error)) {
    names.push_back(os::text_of(child.filename()));
  }
  check_written(folder, error);
  return names;
}

bool is_temporary(const std::string& name) {
  return name.starts_with(kTemporaryPrefix) && name.ends_with(kTemporarySuffix);
}

}  // namespace

NewFile::NewFile(fs::path path)
    : path_(std::move(path)),
      file_(writing_to(path_, [&] { return os::File(path_, os::File::Mode::kNew); })) {}

void NewFile::write(Bytes bytes) const {
  writing_to(path_, [&] { file_.write(bytes); });
}

void NewFile::sync() const {
  writing_to(path_, [&] { file_.sync(); });
}

PackageFolder::Scaffolding::~Scaffolding() {
  for (auto path = paths.rbegin(); path != paths.rend(); ++path) {
    std::error_code ignored;
    fs::remove(*path, ignored);
  }
}

PackageFolder::PackageFolder(const std::string& path)
    : folder_(made_folder(os::path_from(path))),
      lock_(writing_to(folder_, [&] { return os::lock_folder(folder_); })),
      weights_(take_over()) {}

fs::path PackageFolder::made_folder(const fs::path& path) {
  fs::path folder;
  for (const fs::path& step : path) {
    folder /= step;
    if (!folder.has_relative_path()) {
      continue;  // a root or a drive
    }
    std::error_code error;
    if (fs::create_directory(folder, error)) {
      new_folders_.paths.push_back(folder);
    }
    if (error == std::errc::file_exists) {
      cannot_write(path,
                   fmt::format("'{}' is a file, and a package is a folder", os::text_of(folder)));
    }
    check_written(path, error);
  }
  return folder;
}

fs::path PackageFolder::take_over() {
  const std::string old_graph = contents_or_nothing(folder_ / kGraphFile);
  const std::vector<std::string> names = names_in(folder_);
  for (const std::string& name : names) {
    if (!looks_like_package(old_graph) && !is_temporary(name) && !name.starts_with('.')) {
      cannot_write(folder_,
                   fmt::format("it is not a package, and holds '{}'; name a new folder", name));
    }
  }
  // A writer that was killed has left its files, of which the old package may need one.
  Scaffolding leftovers;
  for (const std::string& name : names) {
    if (is_temporary(name)) {
      const bool needed = old_graph.find(name) != std::string::npos;
      (needed ? old_weights_ : leftovers.paths).push_back(folder_ / os::path_from(name));
    }
  }
  return temporary_path();
}

fs::path PackageFolder::temporary_path() {
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  return temporaries_.paths.emplace_back(folder_ / fmt::format("{}{:x}-{}{}", kTemporaryPrefix, now,
                                                               temporaries_.paths.size(),
                                                               kTemporarySuffix));
}

fs::path PackageFolder::temporary_file(const std::string& text) {
  const NewFile file(temporary_path());
  file.write(std::as_bytes(std::span(text)));
  file.sync();
  return file.path();
}

void PackageFolder::move_into_place(const fs::path& from, const char* name) const {
  writing_to(folder_ / name, [&] {
    os::rename_over(from, folder_ / name);
    os::sync_path(folder_);
  });
}

// Two files cannot be replaced in one step. So graph.json first turns to the new weights under
// their temporary name, which frees weights.bin, and then to weights.bin. Nothing else in the
// folder is touched, and it may be a mount point or somebody's working directory.
void PackageFolder::commit(const std::function<std::string(const std::string&)>& graph_text) {
  weights_.sync();
  const fs::path interim_graph =
      temporary_file(graph_text(os::text_of(weights_.path().filename())));
  const fs::path final_graph = temporary_file(graph_text(kWeightsFile));
  const fs::path final_weights = temporary_path();
  if (!os::try_hard_link(weights_.path(), final_weights)) {
    std::error_code error;
    fs::copy_file(weights_.path(), final_weights, error);
    check_written(final_weights, error);
    writing_to(final_weights, [&] { os::sync_path(final_weights); });
  }

  std::erase(temporaries_.paths, weights_.path());
  move_into_place(interim_graph, kGraphFile);
  move_into_place(final_weights, kWeightsFile);
  move_into_place(final_graph, kGraphFile);
  temporaries_.paths = old_weights_;
  temporaries_.paths.push_back(weights_.path());
}

}  // namespace tenon::package

// Writes a package's two files so that, wherever the process stops, the folder holds a whole
// package: the old one or the new one.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "os/file.hpp"
#include "package.hpp"

namespace tenon::package {

/// A file that is being written, whose calls name it when they fail.
class NewFile {
 public:
  explicit NewFile(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  void write(Bytes bytes) const;
  void sync() const;

 private:
  std::filesystem::path path_;
  os::File file_;
};

class PackageFolder {
 public:
  /// Makes the folder if need be. Refuses one that holds something other than a package.
  explicit PackageFolder(const std::string& path);

  const NewFile& weights() const { return weights_; }
  /// `graph_text` gives graph.json for a name of the weights' file.
  void commit(const std::function<std::string(const std::string&)>& graph_text);

 private:
  /// Files and folders that are removed at the end, the last first. A folder only if it is empty.
  struct Scaffolding {
    ~Scaffolding();

    std::vector<std::filesystem::path> paths;
  };

  std::filesystem::path made_folder(const std::filesystem::path& path);
  /// Checks the folder, and gives the path for the new weights.
  std::filesystem::path take_over();
  std::filesystem::path temporary_path();
  std::filesystem::path temporary_file(const std::string& text);
  void move_into_place(const std::filesystem::path& from, const char* name) const;

  Scaffolding new_folders_;
  std::filesystem::path folder_;
  os::File lock_;
  Scaffolding temporaries_;
  std::vector<std::filesystem::path> old_weights_;
  NewFile weights_;
};

}  // namespace tenon::package

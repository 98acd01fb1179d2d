#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tenon::cli {

/// A file of class names, one a line, as editors and spreadsheets save it.
class Labels {
 public:
  explicit Labels(const std::string& path);

  /// The name of each class, if the file has that many. An empty line, or one that starts with '#',
  /// is a class or not: whichever gives the right number.
  std::optional<std::vector<std::string>> for_classes(size_t count) const;
  /// The lines that are not empty.
  size_t size() const;

 private:
  std::vector<std::string> lines_;
};

}  // namespace tenon::cli

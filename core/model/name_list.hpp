// The names of a model's inputs, outputs or placeholders.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tenon {

class NameList {
 public:
  /// `what` is the word for one of them, such as "input".
  explicit NameList(const char* what) : what_(what) {}

  /// A name that is there already is listed again, but is found in its first place.
  void add(const std::string& name);
  bool contains(std::string_view name) const { return places_.contains(name); }
  /// Throws for an unknown name, and lists the others.
  size_t find(std::string_view name) const;
  const std::vector<std::string>& names() const { return names_; }

 private:
  const char* what_;
  std::vector<std::string> names_;
  std::map<std::string, size_t, std::less<>> places_;
};

}  // namespace tenon

// A node's attributes in JSON, each an object whose one key is its type: {"ints": [1, 1]}.
#pragma once

#include "package.hpp"

namespace tenon::package {

inline constexpr const char* kGraphAttribute = "graph";

json::object attribute_json(const tenon_attribute& attribute);

/// An attribute in the ABI's form, with the storage that it points to.
class ParsedAttribute {
 public:
  ParsedAttribute(std::string name, const Field& typed);
  ParsedAttribute(std::string name, tenon_graph* subgraph);
  ParsedAttribute(const ParsedAttribute&) = delete;
  ParsedAttribute& operator=(const ParsedAttribute&) = delete;

  const tenon_attribute* raw() const { return &raw_; }

 private:
  void parse_tensor(const Field& tensor);
  void point_at(tenon_attribute_type type, const void* data, size_t count);

  std::string name_;
  std::vector<int64_t> integers_;
  std::vector<float> reals_;
  std::vector<const char*> texts_;
  std::vector<std::byte> elements_;
  tenon_tensor tensor_{};
  tenon_graph* subgraph_ = nullptr;
  tenon_attribute raw_{};
};

}  // namespace tenon::package

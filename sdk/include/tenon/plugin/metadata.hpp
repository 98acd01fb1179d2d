// How a format hands over a model's metadata: as the string attributes of a node with no inputs and
// no outputs. The host keeps them for tenon/inspect.h, and the node never enters the graph.
#pragma once

#include <string>

#include "tenon/plugin/format.hpp"

namespace tenon::plugin {

inline constexpr const char* kMetadataDomain = "tenon";
inline constexpr const char* kMetadataOp = "Metadata";

/// A later value for the same key replaces the earlier one.
inline void set_metadata(const GraphBuilder& graph, const std::string& key,
                         const std::string& value) {
  const char* text = value.c_str();
  const tenon_attribute entry{sizeof(tenon_attribute), TENON_ATTRIBUTE_STRING, key.c_str(), &text,
                              1};
  const tenon_attribute* entries = &entry;
  graph.add_node({
      .size = sizeof(tenon_node_spec),
      .name = "",
      .domain = kMetadataDomain,
      .op = kMetadataOp,
      .attribute_count = 1,
      .attributes = &entries,
  });
}

}  // namespace tenon::plugin

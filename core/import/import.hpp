// From a file to a graph, through whichever format plugin knows it.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/graph/graph.hpp"

namespace tenon {

class ApplicationGraph;
class Config;
class Runtime;

/// Keys and values, in the order of the keys.
using Metadata = std::vector<std::pair<std::string, std::string>>;

struct ImportRequest {
  /// Or a URL. Empty to read `bytes`, which must then outlive the graph's constants.
  std::string path;
  std::span<const std::byte> bytes = {};
  /// kNone for a model; otherwise the kind of the one value that the file holds.
  Kind value_kind = Kind::kNone;
  bool value_optional = false;
  /// Stands in for the file.
  const ApplicationGraph* built = nullptr;
};

/// Gives the graph to `accept`, which throws if it is of no use: a download is then not kept, and
/// an older copy may be tried. The graph has not been inferred yet. Its large constants keep their
/// files mapped. An input's dimension is a constant, a named symbol or Dim::unknown().
void import_graph(Runtime& runtime, const ImportRequest& request, const Config& config,
                  Metadata& metadata, const std::function<void(std::unique_ptr<Graph>)>& accept);

}  // namespace tenon

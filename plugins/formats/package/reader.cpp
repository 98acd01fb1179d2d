// From a package to a graph.
#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "attributes.hpp"
#include "checksum.hpp"

namespace tenon::package {
namespace {

using plugin::GraphBuilder;

/// The first that packages were written with. Later ones change what some operators mean.
constexpr int64_t kOldestOpset = 26;
static_assert(TENON_OPSET == kOldestOpset, "packages of the older opsets must now be upgraded");

std::string writer_of(const Field& document) {
  const bool is_named = document.has("written_by") && document["written_by"].is_text();
  return is_named ? fmt::format("{:.60}, which wrote it", document["written_by"].text())
                  : "a newer Tenon";
}

void check_versions(const Field& document) {
  const auto refuse_newer = [&document](const char* what, int64_t found, int64_t known) {
    if (found > known) {
      throw Error(TENON_ERROR_UNSUPPORTED,
                  fmt::format("the package has {} {}, and this Tenon reads up to {}; update to {}, "
                              "or convert the model again with this one",
                              what, found, known, writer_of(document)));
    }
  };
  if (!document.has("format") || document["format"].text() != std::string_view(kFormatName)) {
    invalid("the file is JSON, but not a Tenon package's: its \"format\" is not \"{}\"",
            kFormatName);
  }
  if (document["version"].integer() < 1) {
    document["version"].reject("1 or more");
  }
  refuse_newer("format version", document["version"].integer(), kFormatVersion);
  refuse_newer("opset", document["opset"].integer(), TENON_OPSET);
  if (document["opset"].integer() < kOldestOpset) {
    document["opset"].reject(fmt::format("{} or more", kOldestOpset));
  }
}

tenon_id add_model_input(const Field& input, GraphBuilder graph) {
  const auto is_set = [&input](const char* key) { return input.has(key) && input[key].flag(); };
  std::vector<int64_t> dims;
  std::vector<const char*> names;
  for (const Field& size : input.has("shape") ? input["shape"].items() : std::vector<Field>()) {
    dims.push_back(size.is_text() || size.is_null() ? int64_t{TENON_UNKNOWN} : size.count());
    names.push_back(size.is_text() && *size.text() != '\0' ? size.text() : nullptr);
  }
  return graph.add_input({
      .size = sizeof(tenon_port),
      .kind = is_set("sequence") ? TENON_KIND_SEQUENCE : TENON_KIND_TENSOR,
      .optional = is_set("optional") ? 1 : 0,
      .dtype = static_cast<tenon_dtype>(input["type"].dtype()),
      .name = input["name"].text(),
      .rank = input.has("shape") ? static_cast<int32_t>(dims.size()) : TENON_UNKNOWN,
      .dims = dims.data(),
      .dim_names = names.data(),
  });
}

tenon_id add_subgraph_input(const Field& input, GraphBuilder graph) {
  return graph.add_input({
      .size = sizeof(tenon_port),
      .kind = TENON_KIND_TENSOR,
      .name = input["name"].text(),
      .rank = TENON_UNKNOWN,
  });
}

/// Weights share all their bytes or none, so no more than the file's size is ever hashed.
class WeightsFile {
 public:
  WeightsFile(const Field& record, const plugin::Import& file)
      : path_(record["path"].text()),
        whole_(file.map(path_, record["bytes"].count(), record["checksum"].text())) {}

  Bytes verified_bytes(const Field& weight) {
    const std::string_view name = weight["name"].text();
    const uint64_t offset = weight["offset"].count();
    const uint64_t length = weight["bytes"].count();
    if (offset > whole_.size() || length > whole_.size() - offset) {
      invalid("weight '{}' needs {} bytes at offset {} of {}, which has only {}", name, length,
              offset, path_, whole_.size());
    }
    const Bytes bytes = whole_.subspan(offset, length);
    const auto [entry, is_new] = checksums_.try_emplace({offset, length});
    if (is_new) {
      hashed_ += length;
      if (hashed_ > whole_.size()) {
        invalid("the weights up to '{}' overlap in {}", name, path_);
      }
      entry->second = checksum_of(bytes);
    }
    if (entry->second != weight["checksum"].text()) {
      invalid("weight '{}' fails its checksum: {} is damaged, or belongs to another package", name,
              path_);
    }
    return bytes;
  }

 private:
  std::string path_;
  Bytes whole_;
  /// By offset and length.
  std::map<std::pair<uint64_t, uint64_t>, std::string> checksums_;
  uint64_t hashed_ = 0;
};

class GraphReader {
 public:
  void add_weights(const Field& document, const plugin::Import& file) {
    WeightsFile stored(document["weights_file"], file);
    for (const Field& weight : document["weights"].items()) {
      const Bytes bytes = stored.verified_bytes(weight);
      define(weight["id"],
             file.graph().add_constant(weight["name"].text(), weight["type"].dtype(),
                                       weight["shape"].dims(), bytes, weight["encoding"].text()));
    }
  }

  void add_graph(const Field& record, GraphBuilder graph, bool is_model) {
    std::set<std::string_view> input_names;
    for (const Field& input : record["inputs"].items()) {
      if (is_model && !input_names.insert(input["name"].text()).second) {
        input["name"].reject("a name that no other input has");
      }
      define(input["id"], (is_model ? add_model_input : add_subgraph_input)(input, graph));
    }
    for (const Field& node : record["nodes"].items()) {
      add_node(node, graph);
    }
    for (const Field& output : record["outputs"].items()) {
      graph.add_output(output["name"].text(), find(output["id"]));
    }
  }

 private:
  void add_node(const Field& node, GraphBuilder graph) {
    std::vector<tenon_id> inputs;
    for (const Field& input : node["inputs"].items()) {
      inputs.push_back(input.is_null() ? tenon_id{TENON_OMITTED} : find(input));
    }
    std::deque<ParsedAttribute> storage;
    std::vector<const tenon_attribute*> attributes;
    for (const auto& [name, typed] : node["attributes"].members()) {
      if (typed.has(kGraphAttribute)) {
        const GraphBuilder subgraph = graph.create_subgraph();
        add_graph(typed[kGraphAttribute], subgraph, false);
        storage.emplace_back(name, subgraph.raw());
      } else {
        storage.emplace_back(name, typed);
      }
      attributes.push_back(storage.back().raw());
    }
    const std::vector<Field> outputs = node["outputs"].items();
    std::vector<const char*> output_names;
    output_names.reserve(outputs.size());
    for (const Field& output : outputs) {
      output_names.push_back(output["name"].text());
    }
    const std::vector<tenon_id> made = graph.add_node({
        .size = sizeof(tenon_node_spec),
        .name = node["name"].text(),
        .domain = node.has("domain") ? node["domain"].text() : "",
        .op = node["op"].text(),
        .input_count = inputs.size(),
        .inputs = inputs.data(),
        .output_count = outputs.size(),
        .output_names = output_names.data(),
        .attribute_count = attributes.size(),
        .attributes = attributes.data(),
    });
    for (size_t index = 0; index < outputs.size(); ++index) {
      define(outputs[index]["id"], made[index]);
    }
  }

  void define(const Field& number, tenon_id id) {
    if (!ids_.emplace(number.integer(), id).second) {
      number.reject("a number that no other value has");
    }
  }

  tenon_id find(const Field& number) const {
    const auto found = ids_.find(number.integer());
    if (found == ids_.end()) {
      number.reject("the id of an earlier value");
    }
    return found->second;
  }

  std::unordered_map<int64_t, tenon_id> ids_;
};

}  // namespace

void read_package(const plugin::Import& file) {
  if (file.value_kind() != TENON_KIND_NONE) {
    invalid("a package holds a model, not a value");
  }
  Limits limits(file);
  const json::value parsed = parse_document(without_byte_order_mark(text_of(file.bytes())), limits);
  const Field document(parsed);
  check_versions(document);
  GraphReader reader;
  reader.add_weights(document, file);
  reader.add_graph(document, file.graph(), true);
  if (document.has("metadata")) {
    for (const auto& [key, value] : document["metadata"].members()) {
      file.graph().set_metadata(key, value.text());
    }
  }
}

}  // namespace tenon::package

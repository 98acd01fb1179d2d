// tenon inspect: a model's inputs and outputs, and the plan that it was compiled to.
#include <algorithm>
#include <array>
#include <map>

#include "tools/cli/dot.hpp"
#include "tools/cli/setup.hpp"
#include "tools/cli/terminal.hpp"
#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

constexpr size_t kShownTransfers = 10;
constexpr size_t kLongestSize = 60;

/// A plan and those of its bodies, as flat lists.
struct PlanParts {
  struct Arena {
    const Json* memory;
    std::string owner;  ///< The node whose body it serves; empty for the model's own.
  };

  std::vector<const Json*> transfers;
  std::vector<Arena> arenas;
  size_t partitions = 0;

  void add(const Json& plan, const std::string& owner) {
    for (const Json& memory : plan["memory"].items()) {
      arenas.push_back({&memory, owner});
    }
    for (const Json& stage : plan["stages"].items()) {
      for (const Json& step : stage["steps"].items()) {
        partitions += step["kind"].text() == "partition" ? 1 : 0;
        if (step["kind"].text() == "transfer") {
          transfers.push_back(&step);
        }
        for (const Json& body : step["bodies"].items()) {
          const Json& node = step["nodes"].items().at(0);
          add(body, std::string(trim(node["op"].text() + " " + node["name"].text())));
        }
      }
    }
  }
};

void print_ports(std::string_view title, const std::vector<Port>& ports) {
  print_line(fmt::format("{}{}", title, ports.empty() ? ": none" : ""));
  Table table("ll");
  for (const Port& port : ports) {
    table.add({port.name, type_text(port)});
  }
  table.print();
}

void print_placement(const std::vector<tenon_placement>& nodes) {
  std::map<std::array<std::string, 3>, size_t> counts;
  for (const tenon_placement& node : nodes) {
    ++counts[{node.backend, node.op, node.reason}];
  }
  Table table("lrll");
  for (const auto& [names, count] : counts) {
    const auto& [backend, op, reason] = names;
    table.add({backend, std::to_string(count), op, reason});
  }
  table.print();
}

std::string transfer_route(const Json& transfer) {
  return fmt::format("{} -> {}", transfer["from"].text(), transfer["to"].text());
}

void print_steps(const Json& plan, size_t indent) {
  const std::string margin(indent, ' ');
  size_t number = 0;
  for (const Json& stage : plan["stages"].items()) {
    print_line(fmt::format("{}stage {}", margin, ++number));
    for (const Json& step : stage["steps"].items()) {
      const std::string& kind = step["kind"].text();
      if (kind == "transfer") {
        print_line(
            fmt::format("{}  transfer {}: {}", margin, step["value"].text(), transfer_route(step)));
        continue;
      }
      print_line(fmt::format("{}  {} on {}", margin, kind, step["backend"].text()));
      Table table("llll");
      for (const Json& node : step["nodes"].items()) {
        std::vector<std::string> types;
        for (const Json& output : node["outputs"].items()) {
          types.push_back(output["type"].text());
        }
        table.add(
            {node["op"].text(), node["name"].text(), join(types, " "), node["reason"].text()});
      }
      table.print(indent + 4);
      for (const Json& body : step["bodies"].items()) {
        print_line(margin + "    body");
        print_steps(body, indent + 6);
      }
    }
  }
}

void print_transfers(const std::vector<const Json*>& transfers, bool all) {
  print_line(transfers.empty() ? "Transfers: none" : "Transfers");
  const size_t shown = all ? transfers.size() : std::min(transfers.size(), kShownTransfers);
  Table table("lll");
  for (const Json* transfer : std::span(transfers).first(shown)) {
    table.add({transfer_route(*transfer), (*transfer)["value"].text(), (*transfer)["type"].text()});
  }
  table.print();
  if (shown < transfers.size()) {
    print_line(fmt::format("  and {} more; --nodes lists them all", transfers.size() - shown));
  }
}

void print_memory(const std::vector<PlanParts::Arena>& arenas, bool all) {
  print_line(arenas.empty() ? "Memory between steps: none" : "Memory between steps");
  Table table("lrll");
  for (const auto& [arena, owner] : arenas) {
    const Json& memory = *arena;
    std::string size = memory["size"].text() + " bytes";
    if (!memory["bytes"].is_null()) {
      size = bytes_text(memory["bytes"].number());
    } else if (!all && size.size() > kLongestSize) {
      size = "depends on the shapes; --nodes gives the formula";
    }
    table.add({memory["space"].text(), count_of(memory["values"].items().size(), "value"), size,
               owner.empty() ? "" : "in " + owner});
  }
  table.print();
}

Json ports_json(const std::vector<Port>& ports) {
  Json list = Json::array();
  for (const Port& port : ports) {
    Json shape = port.has_rank ? Json::array() : Json();
    for (size_t axis = 0; axis < port.dims.size(); ++axis) {
      const Json name = port.dim_names[axis].empty() ? Json() : Json(port.dim_names[axis]);
      shape.push(port.dims[axis] == TENON_UNKNOWN ? name : Json(port.dims[axis]));
    }
    list.push(Json::object({{"name", port.name},
                            {"kind", port.kind == TENON_KIND_SEQUENCE ? "sequence" : "tensor"},
                            {"optional", port.optional},
                            {"dtype", name_of(port.dtype)},
                            {"shape", shape}}));
  }
  return list;
}

Json model_json(const Model& model, const Json& description) {
  Json placement = Json::array();
  for (const tenon_placement& node : model.placement()) {
    placement.push(Json::object({{"node", node.node},
                                 {"op", node.op},
                                 {"backend", node.backend},
                                 {"reason", node.reason}}));
  }
  return Json::object({{"inputs", ports_json(model.inputs())},
                       {"outputs", ports_json(model.outputs())},
                       {"placeholders", description["placeholders"]},
                       {"placement", placement},
                       {"plan", description["plan"]}});
}

void print_model(const Model& model, const Json& description, bool every_node) {
  const Json& plan = description["plan"];
  const std::vector<tenon_placement> nodes = model.placement();
  const std::vector<std::string> placeholders = description["placeholders"].texts();
  PlanParts parts;
  parts.add(plan, "");

  print_ports("Inputs", model.inputs());
  print_ports("Outputs", model.outputs());
  print_line("Placeholders: " + (placeholders.empty() ? "none" : join(placeholders, ", ")));
  print_line();
  print_line(fmt::format("Placement: {}, {}, {}", count_of(nodes.size(), "node"),
                         count_of(parts.partitions, "partition"),
                         count_of(plan["stages"].items().size(), "stage")));
  if (every_node) {
    print_steps(plan, 2);
  } else {
    print_placement(nodes);
  }
  print_line();
  print_transfers(parts.transfers, every_node);
  print_memory(parts.arenas, every_node);
}

}  // namespace

ExitStatus inspect_command(const Arguments& arguments) {
  if (arguments.inspect.dot && arguments.common.json) {
    bad_input("--dot and --json are two formats; choose one");
  }
  const Model model = create_runtime(arguments.common).load(arguments.model);
  const Json description = Json::parse(model.describe());
  if (arguments.inspect.dot) {
    print_dot(model, description["plan"]);
  } else if (arguments.common.json) {
    model_json(model, description).print();
  } else {
    print_model(model, description, arguments.inspect.nodes);
  }
  return ExitStatus::kSuccess;
}

}  // namespace tenon::cli

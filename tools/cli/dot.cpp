#include "tools/cli/dot.hpp"

#include <array>
#include <map>

#include "sdk/support/unicode.hpp"
#include "tools/cli/setup.hpp"
#include "tools/cli/terminal.hpp"
#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

/// Graphviz refuses a quoted text of over 16 KiB.
constexpr size_t kLongestLabelLine = 200;

/// A label of several lines, in which Graphviz finds no escapes or entities but ours.
std::string dot_label(const std::vector<std::string>& lines) {
  std::vector<std::string> escaped;
  for (const std::string& line : lines) {
    std::string& text = escaped.emplace_back();
    for (const char character : printable(shortened(line, kLongestLabelLine))) {
      if (character == '"' || character == '\\') {
        text += '\\';
      }
      text += character;
      text += character == '&' ? "amp;" : "";
    }
  }
  std::erase(escaped, "");
  return fmt::format("label=\"{}\"", join(escaped, "\\n"));
}

class DotWriter {
 public:
  void write(const Model& model, const Json& plan) {
    print_line("digraph model {");
    print_line("  node [shape=box, style=filled, fillcolor=white];");
    Scope scope{};
    for (const Port& port : model.inputs()) {
      scope.sources[port.name] = {add_port(port), ""};
    }
    write_plan(plan, scope);
    for (const Port& port : model.outputs()) {
      connect(scope, port.name, add_port(port));
    }
    print_line("}");
  }

 private:
  struct Source {
    size_t vertex = 0;
    std::string type;
  };

  /// The values of one graph, by name.
  struct Scope {
    const Source* find(const std::string& value) const {
      if (const auto found = sources.find(value); found != sources.end()) {
        return &found->second;
      }
      return outer != nullptr ? outer->find(value) : nullptr;
    }

    const Scope* outer;
    std::map<std::string, Source> sources;
  };

  size_t add_vertex(const std::vector<std::string>& lines, const std::string& style) {
    print_line(fmt::format("  n{} [{}, {}];", vertices_, dot_label(lines), style));
    return vertices_++;
  }

  size_t add_port(const Port& port) {
    return add_vertex({port.name, type_text(port)}, "shape=ellipse");
  }

  /// Weights have no source, and are left out.
  static void connect(const Scope& scope, const std::string& value, size_t target) {
    if (const Source* source = scope.find(value); source != nullptr && !value.empty()) {
      const auto& [vertex, type] = *source;
      print_line(fmt::format("  n{} -> n{} [{}];", vertex, target, dot_label({type})));
    }
  }

  std::string style_of(const std::string& backend) {
    constexpr std::array<std::string_view, 6> kColours{"lightblue", "khaki", "palegreen",
                                                       "pink",      "plum",  "lightsalmon"};
    const size_t index = backends_.try_emplace(backend, backends_.size()).first->second;
    return fmt::format("fillcolor={}", kColours[index % kColours.size()]);
  }

  void write_plan(const Json& plan, Scope& scope) {
    for (const Json& stage : plan["stages"].items()) {
      for (const Json& step : stage["steps"].items()) {
        write_step(step, scope);
      }
    }
  }

  void write_step(const Json& step, Scope& scope) {
    for (const Json& body : step["bodies"].items()) {
      const Json& owner = step["nodes"].items().at(0);
      print_line(fmt::format("  subgraph cluster_{} {{", clusters_++));
      print_line(
          fmt::format("  {};", dot_label({"body of " + owner["op"].text(), owner["name"].text()})));
      Scope inner{&scope, {}};
      write_plan(body, inner);
      print_line("  }");
    }
    const std::string& backend = step["backend"].text();
    for (const Json& node : step["nodes"].items()) {
      const size_t vertex =
          add_vertex({node["op"].text(), node["name"].text(), backend}, style_of(backend));
      for (const Json& input : node["inputs"].items()) {
        connect(scope, input.text(), vertex);
      }
      for (const Json& output : node["outputs"].items()) {
        scope.sources[output["name"].text()] = {vertex, output["type"].text()};
      }
    }
  }

  size_t vertices_ = 0;
  size_t clusters_ = 0;
  std::map<std::string, size_t> backends_;
};

}  // namespace

void print_dot(const Model& model, const Json& plan) {
  DotWriter().write(model, plan);
}

}  // namespace tenon::cli

// tenon plugins: what was found in the plugin folders.
#include "tools/cli/json.hpp"
#include "tools/cli/setup.hpp"
#include "tools/cli/terminal.hpp"
#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

void print_options(const Json& options, const std::string& prefix) {
  Table table("lll");
  for (const Json& option : options.items()) {
    const std::vector<std::string> choices = option["choices"].texts();
    const std::string& key = option["key"].text();
    const bool names_section = key.find('.') != std::string::npos;
    table.add({fmt::format("{}{} = {}", names_section ? "" : prefix, key, option["default"].text()),
               choices.empty() ? option["type"].text() : join(choices, "|"),
               option["help"].text()});
  }
  table.print(4);
}

void print_backend(const Json& backend) {
  const std::string& name = backend["name"].text();
  const char* state = backend["available"].is_null() ? "not started" : "unavailable";
  print_line(backend["available"].is_true()
                 ? fmt::format("  backend {}", name)
                 : fmt::format("  backend {}: {}: {}", name, state, backend["reason"].text()));

  size_t index = 0;
  for (const Json& device : backend["devices"].items()) {
    print_line(fmt::format("    device {}: {} ({}, {}){}", index++, device["name"].text(),
                           device["kind"].text(), device["precision"].text(),
                           device["selected"].is_true() ? ", selected" : ""));
  }
  print_options(backend["options"], name + ".");
}

void print_library(const Json& library) {
  const std::string& version = library["version"].text();
  print_line();
  print_line(library["path"].text() + (version.empty() ? "" : " (version " + version + ")"));
  if (library["status"].text() != "ok") {
    print_line("  refused: " + library["reason"].text());
    return;
  }
  if (!library["reason"].text().empty()) {
    print_line("  note: " + library["reason"].text());
  }
  for (const Json& backend : library["backends"].items()) {
    print_backend(backend);
  }
  for (const std::string kind : {"decoder", "format", "operator", "source"}) {
    for (const std::string& name : library[kind + "s"].texts()) {
      print_line(fmt::format("  {} {}", kind, name));
    }
  }
  print_options(library["options"], "");
}

}  // namespace

ExitStatus plugins_command(const Arguments& arguments) {
  const Json description = Json::parse(create_runtime(arguments.common).describe());
  if (arguments.common.json) {
    description.print();
    return ExitStatus::kSuccess;
  }
  print_line("Folders searched");
  for (const Json& folder : description["folders"].items()) {
    print_line("  " + folder["path"].text() + (folder["exists"].is_true() ? "" : " (not found)"));
  }
  for (const Json& library : description["libraries"].items()) {
    print_library(library);
  }
  print_line();
  print_line("Default order: " + join(description["default_order"].texts(), ", "));
  return ExitStatus::kSuccess;
}

}  // namespace tenon::cli

#include "tools/cli/arguments.hpp"

#include <sstream>

#include "tenon/tenon.h"
#include "tools/cli/common_options.hpp"
#include "tools/cli/picture_options.hpp"
#include "tools/cli/terminal.hpp"
#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

Callback amount_into(auto& target, const char* option) {
  return [&target, option](const std::string& text) {
    const std::optional<double> number = parse_number(text);
    if (!number || *number < 0) {
      bad_input("{} needs a number that is 0 or more, not '{}'", option, text);
    }
    target = *number;
  };
}

Callback count_into(auto& target, const char* option, int64_t least = 1) {
  return [&target, option, least](const std::string& text) {
    const std::optional<int64_t> count = parse_integer(text);
    if (!count || *count < least) {
      bad_input("{} needs a whole number that is {} or more, not '{}'", option, least, text);
    }
    target = static_cast<size_t>(*count);
  };
}

Callback choice_into(std::string& target, const char* option, std::vector<std::string> choices) {
  return [&target, option, choices = std::move(choices)](const std::string& text) {
    if (std::find(choices.begin(), choices.end(), text) == choices.end()) {
      bad_input("{} must be {}, not '{}'", option, join(choices, " or "), text);
    }
    target = text;
  };
}

void add_model(CLI::App& app, Arguments& arguments) {
  app.add_option("MODEL", arguments.model, "A model's file, folder or URL")
      ->type_name("")
      ->required();
}

void add_input_options(CLI::App& app, InputArguments& inputs) {
  add_list(app, "-i,--input", "[NAME=]FILE", ".npy, .pb, PNG or JPEG; unnamed ones bind in order",
           inputs.files)
      ->allow_extra_args();
  for (const PictureOption& option : picture_options()) {
    const auto store = [&inputs, &option](const std::string& text) {
      PictureSettings trial;  // so that a slip is reported before the model is loaded
      option.apply(trial, text);
      inputs.picture_options[option.name] = text;
    };
    add_value(app, option.name, option.value_name, option.help, store)->group("Pictures");
  }
}

/// For the commands that generate the inputs which are not given.
void add_example_input_options(CLI::App& app, Arguments& arguments) {
  add_input_options(app, arguments.inputs);
  add_list(app, "--dim", "NAME=N", "A placeholder's size in generated inputs (default: 1)",
           arguments.dims);
}

void add_run_options(CLI::App& app, Arguments& arguments) {
  auto& run = arguments.run;
  add_model(app, arguments);
  add_input_options(app, arguments.inputs);
  CLI::Option* folder = add_value(app, "-o,--output-dir", "DIR",
                                  "Write each output as output_N.npy", text_into(run.output_dir));
  add_value(app, "--output-format", "npy|png|jpeg", "For outputs that are shaped like pictures",
            choice_into(run.output_format, "--output-format", {"npy", "png", "jpeg"}))
      ->needs(folder);
  add_value(app, "--output-range", "B,W|auto|input", "Black and white (default for floats: 0,1)",
            text_into(run.output_range));
  CLI::Option* top =
      add_value(app, "--top", "K", "List the K highest scores", count_into(run.top, "--top"));
  add_value(app, "--bottom", "K", "List the K lowest scores", count_into(run.bottom, "--bottom"))
      ->excludes(top);
  add_value(app, "--labels", "FILE", "Class names for --top, one a line", text_into(run.labels));
}

void add_inspect_options(CLI::App& app, Arguments& arguments) {
  add_model(app, arguments);
  app.add_flag("--nodes", arguments.inspect.nodes, "List every node and transfer");
  app.add_flag("--dot", arguments.inspect.dot, "Print the graph for Graphviz");
}

void add_bench_options(CLI::App& app, Arguments& arguments) {
  auto& bench = arguments.bench;
  add_model(app, arguments);
  add_example_input_options(app, arguments);
  add_value(app, "--seconds", "S", "How long to measure (default: 2)",
            amount_into(bench.seconds, "--seconds"));
  app.add_flag("--profile", bench.profile, "Also time each kernel");
  add_value(app, "--trace", "FILE", "Write one run as a Chrome trace", text_into(bench.trace));
}

void add_check_options(CLI::App& app, Arguments& arguments) {
  Tolerance& tolerance = arguments.check.tolerance;
  app.add_option("DIR", arguments.check.folders, "ONNX test directories, or folders of them")
      ->type_name("")
      ->required();
  CLI::Option* rtol = add_value(app, "--rtol", "R", "Relative tolerance (default: 1e-3)",
                                amount_into(tolerance.rtol, "--rtol"));
  CLI::Option* atol = add_value(app, "--atol", "A", "Absolute tolerance (default: 1e-5)",
                                amount_into(tolerance.atol, "--atol"));
  add_value(app, "--l2", "E", "Judge each tensor by its relative L2 error",
            amount_into(tolerance.l2, "--l2"))
      ->excludes(rtol)
      ->excludes(atol);
}

void add_convert_options(CLI::App& app, Arguments& arguments) {
  auto& convert = arguments.convert;
  add_model(app, arguments);
  app.add_option("OUT_DIR", convert.folder, "A new folder, or a package to replace")
      ->type_name("")
      ->required();
  add_value(app, "--encoding", "E", "raw (default), fp16, q8, q4, eightbit, or a plugin's",
            text_into(convert.encoding));
  add_input_options(app, arguments.inputs);
}

void add_cache_options(CLI::App& app, Arguments& arguments) {
  app.add_option("ACTION", arguments.cache.action, "list or clear")->type_name("")->required();
  add_value(app, "URL", "", "Clear only this download", text_into(arguments.cache.url));
}

void add_new_plugin_options(CLI::App& app, Arguments& arguments) {
  auto& plugin = arguments.new_plugin;
  app.add_option("KIND", plugin.kind, "backend, decoder or operator")->type_name("")->required();
  app.add_option("NAME", plugin.name, "What users will call it")->type_name("")->required();
  app.add_option("DIR", plugin.folder, "The folder to write")->type_name("")->required();
}

void add_conform_options(CLI::App& app, Arguments& arguments) {
  auto& conform = arguments.conform;
  app.add_option("LIBRARY", conform.library, "The plugin's file")->type_name("")->required();
  add_list(app, "--filter", "TEXT", "Only cases with this in their name; * matches anything",
           conform.filters);
  add_list(app, "--case", "RECIPE", "Add a case, such as 'Relu(f32[2,3])'", conform.recipes);
  add_value(app, "--timeout", "S", "Seconds allowed for each case (default: 60; 0 is no limit)",
            amount_into(conform.timeout_seconds, "--timeout"));
  app.add_flag("--in-process", conform.in_process, "Start no child process, for debuggers");
  app.add_flag("--markdown", conform.markdown, "Print a backend's support table");
  add_value(app, "--dump", "DIR", "Write each failing graph as an ONNX test directory",
            text_into(conform.dump));
  add_value(app, "--worker-from", "N", "", count_into(conform.worker_from, "--worker-from", 0))
      ->group("");
}

void add_diff_options(CLI::App& app, Arguments& arguments) {
  auto& diff = arguments.diff;
  add_model(app, arguments);
  add_example_input_options(app, arguments);
  app.add_flag("--cumulative", diff.cumulative, "Let errors add up, and let nodes be fused");
  add_value(app, "--tolerance", "E", "The relative error allowed (default: by precision)",
            amount_into(diff.tolerance, "--tolerance"));
  add_value(app, "--dump", "DIR", "Write the first wrong node as an ONNX test directory",
            text_into(diff.dump));
}

struct Command {
  const char* name;
  const char* help;
  void (*add_options)(CLI::App&, Arguments&);
  ExitStatus (*function)(const Arguments&);
};

constexpr Command kCommands[] = {
    {"run", "Run a model on files", add_run_options, run_command},
    {"inspect", "Show a model's inputs, outputs and plan", add_inspect_options, inspect_command},
    {"bench", "Measure a model's speed", add_bench_options, bench_command},
    {"check", "Compare a model's outputs with expected ones", add_check_options, check_command},
    {"convert", "Write a model as a package", add_convert_options, convert_command},
    {"cache", "List or clear the downloaded models", add_cache_options, cache_command},
    {"plugins", "List the plugins that were found", [](CLI::App&, Arguments&) {}, plugins_command},
    {"new-plugin", "Write a plugin project to start from", add_new_plugin_options,
     new_plugin_command},
    {"conform", "Run the conformance kit on a plugin", add_conform_options, conform_command},
    {"diff", "Find the first node that a backend gets wrong", add_diff_options, diff_command},
};

/// CLI11's message, or a better one for the likeliest slips.
std::string explain_slip(const CLI::ParseError& error, const CLI::App& command) {
  const CLI::Option* input = command.get_option_no_throw("--input");
  const std::vector<std::string> extras = command.remaining();
  if (!extras.empty() && extras.front().starts_with('-')) {
    return fmt::format("there is no option {}", extras.front());
  }
  if (!extras.empty()) {
    return fmt::format("'{}' was not expected{}", extras.front(),
                       input != nullptr ? "; input files go after --input" : "");
  }
  for (const std::string name : {"MODEL", "OUT_DIR"}) {
    const CLI::Option* positional = command.get_option_no_throw(name);
    if (input != nullptr && input->count() > 0 && positional != nullptr && positional->empty()) {
      return name + " is required, and goes before --input";
    }
  }
  return error.what();
}

[[noreturn]] void refuse_without_command(const std::vector<std::string>& words) {
  std::vector<std::string> names;
  for (const Command& command : kCommands) {
    names.emplace_back(command.name);
  }
  const std::string cause =
      words.empty() ? "no command was given" : fmt::format("'{}' is not a command", words.front());
  bad_input("{}; the commands are {} (see 'tenon --help')", cause, join(names, ", "));
}

}  // namespace

std::optional<Arguments> parse_arguments(int argc, const char* const* argv) {
  Arguments arguments;
  CLI::App app("Tenon runs trained neural networks.", "tenon");
  app.set_version_flag("--version", fmt::format("tenon {}", tenon_version()));
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(32);
  for (const Command& command : kCommands) {
    CLI::App& subcommand = *app.add_subcommand(command.name, command.help);
    command.add_options(subcommand, arguments);
    add_common_options(subcommand, arguments.common);
    subcommand.callback([&] { arguments.command = command.function; });
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& answered) {
    std::ostringstream answer;
    app.exit(answered, answer);
    print_verbatim(answer.str());
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    if (app.get_subcommands().empty()) {
      refuse_without_command(app.remaining());
    }
    const CLI::App& command = *app.get_subcommands().front();
    const std::string& name = command.get_name();
    if (!app.remaining().empty()) {
      bad_input("'{}' must come after '{}'", app.remaining().front(), name);
    }
    bad_input("{} (see 'tenon {} --help')", explain_slip(error, command), name);
  }
  if (arguments.command == nullptr) {
    refuse_without_command({});
  }
  return arguments;
}

}  // namespace tenon::cli

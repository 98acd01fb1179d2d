#include "tools/cli/inputs.hpp"

#include <algorithm>
#include <cmath>

#include "tenon/image.hpp"
#include "tools/cli/files.hpp"
#include "tools/cli/npy.hpp"
#include "tools/cli/setup.hpp"
#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

/// A number, or a quotient such as 1/255.
std::optional<double> parse_quotient(std::string_view text) {
  const size_t slash = text.find('/');
  const auto above = parse_number(text.substr(0, slash));
  const auto below = slash == std::string_view::npos ? 1.0 : parse_number(text.substr(slash + 1));
  if (!above || !below || !std::isfinite(*above / *below)) {
    return std::nullopt;
  }
  return *above / *below;
}

std::vector<double> parse_channel_numbers(const std::string& text, std::string_view option) {
  const std::vector<std::string> parts = split(text, ',');
  std::vector<double> numbers;
  for (const std::string& part : parts) {
    if (const auto number = parse_quotient(part)) {
      numbers.push_back(*number);
    }
  }
  if (numbers.size() != parts.size() || (parts.size() != 1 && parts.size() != 3)) {
    bad_input("{} needs one number, or three between commas, not '{}'", option, text);
  }
  return numbers;
}

image::Conversion conversion_for(const InputArguments& arguments, DType dtype) {
  image::Conversion conversion;
  conversion.order =
      arguments.channels == "bgr" ? image::ChannelOrder::kBgr : image::ChannelOrder::kRgb;
  if (arguments.preprocess == "imagenet") {
    conversion = image::imagenet(conversion.order);
  }
  if (dtype == DType::kUint8) {  // such a model normalises its input itself
    conversion.scale.clear();
    conversion.bias.clear();
  }
  if (arguments.scale) {
    conversion.scale = parse_channel_numbers(*arguments.scale, "--scale");
  }
  if (arguments.bias) {
    conversion.bias = parse_channel_numbers(*arguments.bias, "--bias");
  }
  return conversion;
}

Value picture_as_input(const image::Picture& picture, const Port& port,
                       const image::Conversion& conversion) {
  const std::vector<int64_t> declared =
      port.has_rank ? port.dims : std::vector<int64_t>(4, TENON_UNKNOWN);
  Value value = Value::allocate(port.dtype, image::dims_for(picture, declared, conversion));
  image::write(picture, value.view(), image::layout_of(declared), conversion);
  return value;
}

Value array_as_input(std::string_view bytes, const Port& port) {
  Value value = decode_npy(bytes);
  const DType dtype = value.view().dtype();
  if (port.kind == TENON_KIND_TENSOR && port.dtype != DType::kUndefined && dtype != port.dtype) {
    const std::string cure = npy_type_for(port.dtype) == port.dtype
                                 ? fmt::format("save it with .astype(\"{}\")", name_of(port.dtype))
                                 : "NumPy lacks that type, so give a .pb file";
    bad_input("input '{}' must be {}, but the array is {}; {}", port.name, name_of(port.dtype),
              name_of(dtype), cure);
  }
  return value;
}

/// Pictures and arrays are known by their first bytes, whatever they are called.
Value read_input(const Runtime& runtime, const std::string& path, const Port& port,
                 const InputArguments& arguments, bool& read_a_picture) {
  const image::Conversion conversion = conversion_for(arguments, port.dtype);
  const std::string contents = read_file(path);
  if (is_npy(contents)) {
    return in_context(path, [&] { return array_as_input(contents, port); });
  }
  if (const auto bytes = std::as_bytes(std::span(contents)); image::is_picture(bytes)) {
    read_a_picture = true;
    const image::Picture picture = in_context(path, [&] { return image::decode(bytes); });
    return in_context(fmt::format("{}: input '{}' is {}", path, port.name, type_text(port)),
                      [&] { return picture_as_input(picture, port, conversion); });
  }
  if (path.ends_with(".pb")) {
    return runtime.load_value(path, port.kind, port.optional);
  }
  bad_input("{} is {}; an input must be a .npy, .pb, PNG or JPEG file", path,
            contents.empty() ? "empty" : "in an unknown format");
}

/// Where NAME ends in [NAME=]FILE. Both names and paths may hold '=' themselves.
size_t end_of_name(const std::string& argument, const Model& model) {
  size_t end = std::string::npos;
  for (const Port& port : model.inputs()) {
    if (argument.starts_with(port.name + "=") &&
        (end == std::string::npos || port.name.size() > end)) {
      end = port.name.size();
    }
  }
  return end != std::string::npos || path_exists(argument) ? end : argument.find('=');
}

/// The file for each input, if there is one.
std::vector<std::optional<std::string>> assign_files(const Model& model,
                                                     const std::vector<std::string>& files) {
  std::vector<std::optional<std::string>> paths(model.inputs().size());
  std::vector<std::string> unnamed;
  for (const std::string& argument : files) {
    const size_t end = end_of_name(argument, model);
    if (end == std::string::npos) {
      unnamed.push_back(argument);
      continue;
    }
    const std::string name = argument.substr(0, end);
    std::optional<std::string>& path = paths[model.input_index(name)];
    if (path) {
      bad_input("input '{}' is given twice", name);
    }
    path = argument.substr(end + 1);
  }
  for (const std::string& path : unnamed) {
    const auto free = std::find(paths.begin(), paths.end(), std::nullopt);
    if (free == paths.end()) {
      bad_input("the model has {}, but --input names {}", count_of(paths.size(), "input"),
                count_of(files.size(), "file"));
    }
    *free = path;
  }
  return paths;
}

}  // namespace

Inputs read_inputs(const Runtime& runtime, const Model& model, const InputArguments& arguments) {
  const auto paths = assign_files(model, arguments.files);
  Inputs inputs(paths.size());
  bool read_a_picture = false;
  for (size_t index = 0; index < paths.size(); ++index) {
    const Port& port = model.inputs()[index];
    if (paths[index]) {
      inputs[index] = read_input(runtime, *paths[index], port, arguments, read_a_picture);
    } else if (port.optional) {
      inputs[index] = Value::none();
    }
  }
  const bool has_picture_options = arguments.scale || arguments.bias ||
                                   arguments.channels != "rgb" || !arguments.preprocess.empty();
  if (has_picture_options && !read_a_picture) {
    report("warning", "--scale, --bias, --channels and --preprocess apply only to pictures");
  }
  return inputs;
}

void set_inputs(Session& session, const Inputs& inputs) {
  std::vector<std::string> missing;
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (inputs[index]) {
      session.set_input(index, *inputs[index]);
    } else {
      const Port& port = session.model().inputs()[index];
      missing.push_back(fmt::format("'{}' ({})", port.name, type_text(port)));
    }
  }
  if (!missing.empty()) {
    bad_input("no file is given for {}; add --input NAME=FILE", join(missing, ", "));
  }
}

}  // namespace tenon::cli

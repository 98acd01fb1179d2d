#include "tools/cli/inputs.hpp"

#include <algorithm>

#include "sdk/support/lookalike.hpp"
#include "support/url.hpp"
#include "tools/cli/files.hpp"
#include "tools/cli/npy.hpp"
#include "tools/cli/picture_options.hpp"
#include "tools/cli/setup.hpp"
#include "tools/cli/terminal.hpp"
#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

/// Whether "://" comes before any '=', which would end an input's name.
bool begins_as_url(const std::string& argument) {
  return argument.find("://") < argument.find('=');
}

/// For an input that is a row of numbers, as those of WebDNN's WebGL descriptors are.
Value picture_as_row(const image::Picture& picture, const Port& port,
                     const image::Conversion& conversion) {
  if (!conversion.layout || !conversion.preferred_size) {
    bad_input("that is not a picture's shape; to fill it with one, give --size and --layout");
  }
  const auto [width, height] = *conversion.preferred_size;
  const int64_t length = port.dims.back();
  const int64_t channels = length / width / height;
  if (channels * width * height != length || (channels != 1 && channels != 3 && channels != 4)) {
    bad_input("that is not {} x {} pixels of 1, 3 or 4 channels", width, height);
  }
  const std::vector<int64_t> dims = conversion.layout == image::Layout::kChw
                                        ? std::vector{channels, height, width}
                                        : std::vector{height, width, channels};
  std::vector<int64_t> row(port.dims.size(), 1);
  row.back() = length;
  Value value = Value::allocate(port.dtype, row);
  image::write(picture, {port.dtype, dims, value.view().data()}, conversion);
  return value;
}

/// [L], [1,L] or [batch,L], unless it is meant as rows of grey pixels.
bool takes_a_row(const Port& port, std::optional<image::Layout> layout) {
  const std::vector<int64_t>& dims = port.dims;
  const bool is_one_item =
      dims.size() == 1 || (dims.size() == 2 && (dims[0] == 1 || dims[0] == TENON_UNKNOWN));
  return port.has_rank && is_one_item && dims.back() > 0 && layout != image::Layout::kHw;
}

Value picture_as_input(const image::Picture& picture, const Port& port,
                       image::Conversion conversion) {
  if (takes_a_row(port, conversion.layout)) {
    return picture_as_row(picture, port, conversion);
  }
  const std::vector<int64_t> declared =
      port.has_rank ? port.dims : std::vector<int64_t>(4, TENON_UNKNOWN);
  if (!conversion.layout) {
    conversion.layout = image::layout_of(declared);
  }
  const std::vector<int64_t> dims = image::dims_for(picture.size, declared, conversion);
  const size_t picture_axes = conversion.layout == image::Layout::kHw ? 2 : 3;
  const std::span batch = std::span(dims).first(dims.size() - picture_axes);
  if (std::any_of(batch.begin(), batch.end(), [](int64_t size) { return size != 1; })) {
    bad_input("one picture cannot fill a batch; it needs a shape such as [1,C,H,W]");
  }
  Value value = Value::allocate(port.dtype, dims);
  image::write(picture, value.view(), conversion);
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
  const PictureSettings settings = picture_settings(arguments.picture_options, port.dtype);
  const std::string shown = without_secrets(path);
  const Contents file = begins_as_url(path) ? fetch(runtime, path) : Contents(read_file(path));
  const std::string_view contents(reinterpret_cast<const char*>(file.bytes().data()),
                                  file.bytes().size());
  if (is_npy(contents)) {
    return in_context(shown, [&] { return array_as_input(contents, port); });
  }
  if (image::is_picture(file.bytes())) {
    read_a_picture = true;
    const image::Picture picture =
        in_context(shown, [&] { return image::decode(file.bytes(), settings.pixel_limit); });
    return in_context(fmt::format("{}: input '{}' is {}", shown, port.name, type_text(port)),
                      [&] { return picture_as_input(picture, port, settings.conversion); });
  }
  if (lowercase(path).ends_with(".pb")) {
    return runtime.load_value(path, port.kind, port.optional);
  }
  if (const std::string cause = what_it_is_instead(file.bytes()); !cause.empty()) {
    bad_input("{}: {}", shown, cause);
  }
  bad_input("{} is in an unknown format; an input must be a .npy, .pb, PNG or JPEG file", shown);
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
  const bool is_settled =
      end != std::string::npos || begins_as_url(argument) || path_exists(argument);
  return is_settled ? end : argument.find('=');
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

Inputs read_inputs(const Runtime& runtime, const Model& model, const InputArguments& arguments,
                   bool writes_pictures) {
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
  if (!arguments.picture_options.empty() && !read_a_picture && !writes_pictures) {
    report("warning", fmt::format("options such as {} apply only to pictures",
                                  arguments.picture_options.begin()->first));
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

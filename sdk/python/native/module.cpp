// tenon._native: the least that must be C++. _native.pyi describes it, and it is not public.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <exception>

#include "session.hpp"
#include "tenon/files.hpp"
#include "value.hpp"

namespace tenon::python {
namespace {

/// Paths arrive as bytes, since a file's name need not be UTF-8.
std::string path_of(nb::handle path) {
  const auto bytes = nb::cast<nb::bytes>(path);
  std::string text(bytes.c_str(), bytes.size());
  if (text.find('\0') != std::string::npos) {
    throw Error(TENON_ERROR_INVALID_ARGUMENT, "a path cannot hold a NUL character");
  }
  return text;
}

Options options_from(const nb::dict& settings) {
  Options options;
  for (const auto [key, value] : settings) {
    options.set(nb::cast<std::string>(key), nb::cast<std::string>(value));
  }
  return options;
}

void create_runtime(Runtime* self, const nb::dict& settings, const nb::list& plugin_dirs,
                    const nb::bytes& config_file) {
  Options options = options_from(settings);
  options.set_log(queue_message);
  for (const nb::handle folder : plugin_dirs) {
    options.add_plugin_dir(path_of(folder));
  }
  if (config_file.size() > 0) {
    options.set_config_file(path_of(config_file));
  }
  without_gil([&] { new (self) Runtime(options); });
}

/// What `progress` raises cancels the load, and is then raised in its place.
template <class Source>
Model load(const Runtime& runtime, const Source& source, const nb::dict& settings,
           nb::handle progress) {
  Options options = options_from(settings);
  std::exception_ptr raised;
  if (!progress.is_none()) {
    set_progress(options, [&](std::string_view url, uint64_t received, uint64_t total) {
      const nb::gil_scoped_acquire gil;
      try {
        progress(text_of(url), received, total);
      } catch (...) {
        raised = std::current_exception();
      }
      return raised == nullptr;
    });
  }
  std::optional<Model> model;
  try {
    model = without_gil([&] { return runtime.load(source, options); });
  } catch (const Error&) {
    if (raised == nullptr) {
      throw;
    }
  }
  if (raised != nullptr) {
    std::rethrow_exception(raised);
  }
  return std::move(model).value();
}

void bind_runtime(nb::module_& module) {
  nb::class_<Runtime>(module, "Runtime")
      .def("__init__", &create_runtime)
      .def(
          "load_path",
          [](const Runtime& self, const nb::bytes& path, const nb::dict& settings,
             nb::handle progress) { return load(self, path_of(path), settings, progress); },
          nb::arg(), nb::arg(), nb::arg().none())
      .def(
          "load_bytes",
          [](const Runtime& self, const nb::bytes& file, const nb::dict& settings,
             nb::handle progress) {
            return load(self, std::as_bytes(std::span(file.c_str(), file.size())), settings,
                        progress);
          },
          nb::arg(), nb::arg(), nb::arg().none())
      .def("allocate",
           [](const Runtime& self, const std::string& backend, tenon_dtype dtype,
              const std::vector<int64_t>& dims) {
             return HeldValue{without_gil(
                 [&] { return self.allocate(backend, static_cast<DType>(dtype), dims); })};
           })
      .def("trim", [](const Runtime& self) { without_gil([&] { self.trim(); }); })
      .def("backends", &Runtime::backends)
      .def("why_unavailable",
           [](const Runtime& self, const std::string& backend) {
             return without_gil([&] { return self.why_unavailable(backend); });
           })
      .def("default_order",
           [](const Runtime& self) { return without_gil([&] { return self.default_order(); }); });
}

nb::list list_ports(const std::vector<Port>& ports) {
  nb::list rows;
  for (const Port& port : ports) {
    nb::list shape;
    for (size_t axis = 0; axis < port.dims.size(); ++axis) {
      const int64_t size = port.dims[axis];
      shape.append(size >= 0 ? nb::cast(size) : nb::object(text_of(port.dim_names[axis])));
    }
    rows.append(nb::make_tuple(text_of(port.name), static_cast<tenon_dtype>(port.dtype),
                               port.has_rank ? nb::object(shape) : nb::none(),
                               port.kind == TENON_KIND_SEQUENCE, port.optional));
  }
  return rows;
}

nb::list list_placement(const Model& model) {
  nb::list rows;
  for (const tenon_placement& row : model.placement()) {
    rows.append(nb::make_tuple(text_of(row.node), text_of(row.op), text_of(row.backend),
                               text_of(row.reason)));
  }
  return rows;
}

nb::dict list_metadata(const Model& model) {
  nb::dict entries;
  for (size_t index = 0; index < tenon_model_metadata_count(model.raw()); ++index) {
    entries[text_of(tenon_model_metadata_key(model.raw(), index))] =
        text_of(tenon_model_metadata_value(model.raw(), index));
  }
  return entries;
}

void bind_model(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def("inputs", [](const Model& self) { return list_ports(self.inputs()); })
      .def("outputs", [](const Model& self) { return list_ports(self.outputs()); })
      .def("placement", &list_placement)
      .def("metadata", &list_metadata);
}

}  // namespace
}  // namespace tenon::python

NB_MODULE(_native, module) {
  using namespace tenon::python;
  nb::set_leak_warnings(false);  // models that are alive at exit are no fault
  translate_errors();
  module.attr("version") = tenon_version();
  bind_value(module);
  bind_model(module);
  bind_session(module);
  bind_runtime(module);
}

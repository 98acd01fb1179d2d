#include "session.hpp"

#include <nanobind/stl/string.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "value.hpp"

namespace tenon::python {
namespace {

nb::dict indices_by_name(const std::vector<Port>& ports) {
  nb::dict indices;
  for (size_t index = 0; index < ports.size(); ++index) {
    indices[text_of(ports[index].name)] = index;
  }
  return indices;
}

/// Every run sets every input, so the session never reads an array that Python has since freed.
class Runner {
 public:
  explicit Runner(const Model& model)
      : session_(model),
        input_indices_(indices_by_name(model.inputs())),
        output_indices_(indices_by_name(model.outputs())) {}

  Session& session() { return session_; }

  /// `convert(index, object)` makes a Value of an input that cannot be shared as it is. With
  /// `as_arrays`, tensors come to the host, and are NumPy arrays where NumPy has their type.
  nb::list run(const nb::dict& inputs, nb::handle outputs, nb::handle convert, bool as_arrays) {
    std::vector<HeldValue> shared;
    nb::list converted;
    set_inputs(inputs, convert, shared, converted);
    select(outputs);
    std::vector<Value> results = without_gil([&] { return compute(as_arrays); });

    nb::list list;
    for (Value& result : results) {
      const bool is_array = as_arrays && suits_numpy(result);
      const nb::object held = nb::cast(HeldValue{std::move(result)});
      list.append(is_array ? to_numpy(held) : held);
    }
    return list;
  }

  void set_output(nb::handle name, const HeldValue* target) {
    const size_t index = output_index(name);
    if (target != nullptr) {
      session_.set_output(index, target->value);
    } else {
      session_.unset_output(index);
    }
  }

 private:
  /// Only an unknown name goes to the library, whose error lists the right ones.
  size_t index_of(nb::handle name, const nb::dict& known, size_t (Model::*find)(PortKey) const) {
    if (PyObject* index = PyDict_GetItem(known.ptr(), name.ptr())) {
      return nb::cast<size_t>(nb::handle(index));
    }
    if (!nb::isinstance<nb::str>(name)) {
      throw nb::type_error("the name of an input or an output must be a string");
    }
    return (session_.model().*find)(nb::cast<std::string>(name));
  }

  size_t output_index(nb::handle name) {
    return index_of(name, output_indices_, &Model::output_index);
  }

  void set_inputs(const nb::dict& inputs, nb::handle convert, std::vector<HeldValue>& shared,
                  nb::list& converted) {
    const std::vector<Port>& ports = session_.model().inputs();
    shared.reserve(ports.size());
    is_given_.assign(ports.size(), false);
    for (const auto [name, object] : inputs) {
      const size_t index = index_of(name, input_indices_, &Model::input_index);
      is_given_[index] = true;
      if (std::optional<HeldValue> array = share_array(object, false)) {
        session_.set_input(index, shared.emplace_back(std::move(*array)).value);
      } else {
        const nb::object held = convert(index, object);
        converted.append(held);
        session_.set_input(index, nb::cast<const HeldValue&>(held).value);
      }
    }
    for (size_t index = 0; index < ports.size(); ++index) {
      if (is_given_[index]) {
        continue;
      }
      if (!ports[index].optional) {
        throw Error(TENON_ERROR_INVALID_ARGUMENT, "input '" + ports[index].name + "' is missing");
      }
      session_.set_input(index, Value::none());
    }
  }

  void select(nb::handle outputs) {
    selection_.clear();
    if (nb::isinstance<nb::str>(outputs)) {
      throw nb::type_error("the outputs must be a list of names, not one string");
    }
    if (!outputs.is_none()) {
      for (const nb::handle name : outputs) {
        selection_.push_back(output_index(name));
      }
    }
  }

  std::vector<Value> compute(bool to_host) {
    session_.run(selection_);
    if (selection_.empty()) {
      selection_.resize(session_.model().outputs().size());
      std::iota(selection_.begin(), selection_.end(), 0);
    }
    std::vector<Value> results;
    results.reserve(selection_.size());
    for (const size_t index : selection_) {
      Value result = session_.output(index);
      results.push_back(to_host && is_on_device(result) ? copy_to_host(index) : std::move(result));
    }
    return results;
  }

  /// Through the session's view, which later runs fetch in the same submission as their work.
  Value copy_to_host(size_t index) {
    const TensorView view = session_.output_view(index);
    Value copy = Value::allocate(view.dtype(), {view.dims().begin(), view.dims().end()});
    copy.write({static_cast<const std::byte*>(view.data()), view.bytes()});
    return copy;
  }

  Session session_;
  nb::dict input_indices_;
  nb::dict output_indices_;
  std::vector<bool> is_given_;
  std::vector<size_t> selection_;
};

nb::list list_timings(Runner& runner) {
  nb::list rows;
  for (const tenon_timing& row : runner.session().timings()) {
    rows.append(nb::make_tuple(text_of(row.node), text_of(row.op), text_of(row.backend),
                               text_of(row.kernel), row.start_ns, row.duration_ns, row.flops));
  }
  return rows;
}

}  // namespace

void bind_session(nb::module_& module) {
  nb::class_<Runner>(module, "Session")
      .def(nb::init<const Model&>())
      .def("run", &Runner::run, nb::arg(), nb::arg().none(), nb::arg(), nb::arg())
      .def("set_output", &Runner::set_output, nb::arg(), nb::arg().none())
      .def("cancel", [](Runner& self) { self.session().cancel(); })
      .def("set_profiling", [](Runner& self, bool on) { self.session().set_profiling(on); })
      .def("timings", &list_timings);
}

}  // namespace tenon::python

// A whole run in one call from Python.
#pragma once

#include "library.hpp"

namespace tenon::python {

void bind_session(nb::module_& module);

}  // namespace tenon::python

// The C API's handle for a graph that an application builds.
#pragma once

#include <map>
#include <memory>

#include "core/import/application_graph.hpp"
#include "core/model/port.hpp"
#include "tenon/graph.h"

struct tenon_builder {
  explicit tenon_builder(std::shared_ptr<tenon::Runtime> owner)
      : runtime(std::move(owner)), graph(*runtime) {}

  std::shared_ptr<tenon::Runtime> runtime;
  tenon::ApplicationGraph graph;
  /// Of the values that have been described.
  std::map<tenon_id, tenon::PortRecord> ports;
};

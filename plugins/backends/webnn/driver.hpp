// What a driver implements: WebNN's context, graph builder and graph, in few calls.
//
// A driver is a private library of the webnn plugin, built by the same compiler. It reports failure
// by throwing tenon::Error. No std::string crosses over, so it may follow its vendor's choice of
// _GLIBCXX_USE_CXX11_ABI. docs/webnn-backend.md lists the operators and their arguments.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "tenon/common.hpp"
#include "tenon/plugin.h"

namespace tenon::delegate {

using Ints = std::vector<int64_t>;

class TypeSet {
 public:
  constexpr TypeSet(std::initializer_list<DType> types = {}) {
    for (const DType dtype : types) {
      bits_ |= bit(dtype);
    }
  }

  constexpr bool contains(DType dtype) const { return (bits_ & bit(dtype)) != 0; }

 private:
  static constexpr uint64_t bit(DType dtype) { return uint64_t{1} << static_cast<int>(dtype); }

  uint64_t bits_ = 0;
};

/// What a driver computes correctly with one operator, as in WebNN's opSupportLimits.
struct Limits {
  /// Of the first operand; for `where`, of the second.
  TypeSet types;
  TypeSet result_types;
  /// Of that same operand.
  int min_rank = 0;
  /// Of every operand, and of the result.
  int max_rank = 8;
};

/// A value of a graph under construction. No size is 0, and truth values are uint8.
struct Operand {
  int64_t rank() const { return std::ssize(shape); }

  /// Unique within the graph, and small.
  size_t id = 0;
  DType dtype = DType::kUndefined;
  Ints shape;
};

/// WebNN's arguments and options, under its names. An operator reads only its own, and those are
/// always set. What the result's type and shape already say is left out.
struct Options {
  int64_t axis = 0;
  Ints axes;
  Ints permutation;
  Ints starts;
  Ints sizes;
  Ints window_dimensions;
  Ints strides;
  Ints dilations;
  Ints beginning_padding;
  Ints ending_padding;
  Ints output_padding;
  int64_t groups = 1;
  int64_t diagonal = 0;
  double alpha = 0;
  double beta = 0;
  double epsilon = 0;
  double min_value = 0;
  double max_value = 0;
  double value = 0;
  std::string_view mode;
  bool keep_dimensions = false;
  bool a_transpose = false;
  bool b_transpose = false;
  bool exclusive = false;
  bool reversed = false;
  bool upper = false;
};

/// One call of a method of MLGraphBuilder. It is valid, and within the driver's limits.
struct Call {
  /// WebNN's name, such as "conv2d".
  std::string_view op;
  std::vector<Operand> inputs;
  Options options;
  Operand result;
};

/// Elements in host memory that never change, 64-byte aligned. Graphs share them.
using Elements = std::shared_ptr<const std::byte>;

/// A compiled graph, shared by threads.
class Graph {
 public:
  virtual ~Graph() = default;

  /// Returns when the outputs are written. Buffers are dense host memory, aligned to an element, in
  /// the order of the calls of `input` and of the list given to `build`.
  virtual void dispatch(std::span<const void* const> inputs,
                        std::span<void* const> outputs) const = 0;

  /// Optional: bytes for Driver::restore.
  virtual std::vector<std::byte> save() const { return {}; }
  /// Optional: gives back what it keeps for later dispatches. Some may be in progress.
  virtual void trim() const {}
};

/// Is given each operand before its first use, and none that the outputs do not depend on.
class GraphBuilder {
 public:
  virtual ~GraphBuilder() = default;

  virtual void input(const Operand& operand) = 0;
  /// Keeping `elements` saves a copy.
  virtual void constant(const Operand& operand, const Elements& elements) = 0;
  virtual void call(const Call& call) = 0;
  /// The outputs are distinct results of calls.
  virtual std::unique_ptr<Graph> build(std::span<const Operand> outputs) = 0;
};

enum class PowerPreference { kDefault, kHighPerformance, kLowPower };

/// What the user asked for.
struct DeviceRequest {
  tenon_device_kind kind = TENON_DEVICE_CPU;
  PowerPreference power_preference = PowerPreference::kDefault;
  /// The narrowest type in which float32 tensors may be computed.
  DType precision = DType::kFloat32;
};

struct DeviceInfo {
  /// With the version of whatever compiles for it: saved graphs are filed under this name.
  std::string_view name;
  /// The narrowest type in which it computes float32 tensors.
  DType precision = DType::kFloat32;
  /// Whether it computes on inputs where they lie, so that a weight can be one at no cost.
  bool reads_host_memory = false;
  /// Whether restoring a saved graph is much quicker than building it.
  bool compiles_slowly = false;
};

/// One device, shared by threads. It outlives its graphs.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual DeviceInfo device() const = 0;
  /// Null for an operator that it lacks. "input", "constant" and "output" have limits too.
  virtual const Limits* limits(std::string_view op) const = 0;
  virtual std::unique_ptr<GraphBuilder> create_builder() const = 0;

  /// Optional: the graph that Graph::save wrote, or null.
  virtual std::unique_ptr<Graph> restore(std::span<const std::byte> /*saved*/) const { return {}; }
};

}  // namespace tenon::delegate

/// A driver's one export, whose number changes whenever this header does. The caller owns the
/// result. It throws TENON_ERROR_UNAVAILABLE if there is no such device.
extern "C" TENON_EXPORT tenon::delegate::Driver* tenon_webnn_driver_1(
    const tenon::delegate::DeviceRequest& request);

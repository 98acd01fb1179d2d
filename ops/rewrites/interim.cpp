#include "core/graph/operator.hpp"

namespace tenon {

[[gnu::weak]] void rewrite_graph(Graph& /*graph*/, const RewriteOptions& /*options*/) {}

}  // namespace tenon

#include "core/import/import.hpp"

#include "core/import/application_graph.hpp"
#include "core/import/graph_draft.hpp"
#include "core/import/model_file.hpp"
#include "core/runtime/registry.hpp"
#include "core/runtime/runtime.hpp"
#include "sdk/support/location.hpp"
#include "sdk/support/url.hpp"

namespace tenon {
namespace {

void reject_unknown_operators(const std::map<std::string, size_t>& counts) {
  std::string list;
  for (const auto& [name, count] : counts) {
    list += fmt::format("{}{} ({} node{})", list.empty() ? "" : ", ", name, count,
                        count == 1 ? "" : "s");
  }
  if (!counts.empty()) {
    fail(TENON_ERROR_UNSUPPORTED, "unsupported operator{}: {}", counts.size() == 1 ? "" : "s",
         list);
  }
}

ModelFile open_requested(Runtime& runtime, Fetcher& fetcher, const ImportRequest& request) {
  if (request.path.empty()) {
    return {"", {request.bytes}};
  }
  return request.value_kind == Kind::kNone
             ? open_model_file(runtime.registry(), fetcher, request.path)
             : ModelFile{request.path, fetcher.open(request.path)};
}

std::unique_ptr<Graph> import_file(Runtime& runtime, Fetcher& fetcher, const ImportRequest& request,
                                   const Config& config, Metadata& metadata) {
  const bool is_model = request.value_kind == Kind::kNone;
  const ModelFile model = open_requested(runtime, fetcher, request);
  const std::string name =
      model.location.empty() ? "the model in memory" : without_secrets(model.location);
  const std::string file_name = file_name_of(model.location);
  tenon_source source(fetcher, model.location, model.file);
  ImportState state{runtime, source};
  tenon_graph draft(state, nullptr);
  try {
    Registry& registry = runtime.registry();
    const auto [format, offer] = registry.format(choose_format(registry, model, is_model));
    const OptionValues values(offer, config);
    const tenon_import_args args{
        .size = sizeof(tenon_import_args),
        .value_kind = static_cast<tenon_kind>(request.value_kind),
        .value_optional = request.value_optional ? 1 : 0,
        .name = name.c_str(),
        .bytes = source.bytes().data(),
        .byte_count = source.bytes().size(),
        .source = &source,
        .graph = &draft,
        .file_name = file_name.c_str(),
        .values = values.data(),
        .max_nesting = LimitScope::limits().nesting,
        .max_inflated_bytes = LimitScope::limits().inflated_bytes,
        .max_memory_bytes = memory_left(),
    };
    check(format.import_graph(runtime.context(), &args));
    reject_unknown_operators(state.unknown_operators);
    std::unique_ptr<Graph> graph = draft.finish();
    require(!is_model || !graph->outputs().empty(), "the model has no outputs");
    source.release_pages();
    metadata.assign(state.metadata.begin(), state.metadata.end());
    return graph;
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", name, error.what());
  }
}

}  // namespace

void import_graph(Runtime& runtime, const ImportRequest& request, const Config& config,
                  Metadata& metadata, const std::function<void(std::unique_ptr<Graph>)>& accept) {
  if (request.built != nullptr) {
    accept(request.built->copy());
    return;
  }
  // A value is planned under the default settings, but fetched like anything else.
  const bool is_model = request.value_kind == Kind::kNone;
  const Config& settings = is_model ? config : runtime.config();
  Fetcher fetcher(runtime, settings, request.path,
                  is_model ? Fetcher::Subject::kModel : Fetcher::Subject::kLoneFile);
  fetcher.attempt([&] { accept(import_file(runtime, fetcher, request, settings, metadata)); });
}

}  // namespace tenon

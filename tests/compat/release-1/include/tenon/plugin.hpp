// The header-only C++ layer over the plugin ABI. A plugin lists its classes once:
//
//   TENON_PLUGIN("1.0", MyBackend, MyDecoder)
//
// A backend derives from tenon::plugin::Backend. A decoder, a format, an operator and a source are
// classes with the members that their concepts name. Any of them may throw tenon::Error.
#pragma once

#include <concepts>
#include <span>
#include <vector>

#include "tenon/plugin/backend_table.hpp"
#include "tenon/plugin/export.hpp"
#include "tenon/plugin/format.hpp"
#include "tenon/plugin/operator.hpp"
#include "tenon/plugin/source.hpp"

namespace tenon::plugin {

template <class T>
concept Decoder = requires(std::span<const std::byte> bytes, TensorView to) {
  { T::kName } -> std::convertible_to<const char*>;
  T::decode(bytes, to);
};

template <class T>
concept Encoder = requires(TensorView from, std::span<std::byte> bytes) {
  { T::encoded_size(from) } -> std::convertible_to<uint64_t>;
  T::encode(from, bytes);
};

/// The longer form: it is told the axis of the channels, and may use less room than it asked for.
template <class T>
concept ChannelEncoder = requires(TensorView from, int32_t axis, std::span<std::byte> bytes) {
  { T::encoded_size(from, axis) } -> std::convertible_to<uint64_t>;
  { T::encode(from, axis, bytes) } -> std::convertible_to<uint64_t>;
};

/// The class may also have
///   static constexpr const char* kIndexFiles;
///   static std::vector<Option> options();
///   static void export_graph(const Export&);
template <class T>
concept Format = requires(std::span<const std::byte> bytes, const Import& file) {
  { T::kName } -> std::convertible_to<const char*>;
  { T::kExtensions } -> std::convertible_to<const char*>;
  { T::recognise(bytes) } noexcept -> std::same_as<bool>;
  T::import_graph(file);
};

namespace detail {

template <Decoder T>
tenon_error* TENON_CALL decode(const void* bytes, uint64_t count, const tenon_tensor* to) {
  return guarded([&] { T::decode({static_cast<const std::byte*>(bytes), count}, *to); });
}

template <Encoder T>
tenon_error* TENON_CALL encode(const tenon_tensor* from, int32_t /*channel_axis*/, void* bytes,
                               uint64_t* count) {
  return guarded([&] {
    *count = T::encoded_size(*from);
    if (bytes != nullptr) {
      T::encode(*from, {static_cast<std::byte*>(bytes), *count});
    }
  });
}

template <ChannelEncoder T>
tenon_error* TENON_CALL encode_channels(const tenon_tensor* from, int32_t axis, void* bytes,
                                        uint64_t* count) {
  return guarded([&] {
    *count = T::encoded_size(*from, axis);
    if (bytes != nullptr) {
      *count = T::encode(*from, axis, {static_cast<std::byte*>(bytes), *count});
    }
  });
}

template <Format T>
int32_t TENON_CALL recognise(const void* bytes, uint64_t count) {
  return T::recognise({static_cast<const std::byte*>(bytes), count}) ? 1 : 0;
}

template <Format T>
tenon_error* TENON_CALL import_graph(tenon_context* context, const tenon_import_args* args) {
  return guarded([&] {
    T::import_graph(Import(context, *args, OptionTable::of<T>().settings(args->values)));
  });
}

template <Format T>
tenon_error* TENON_CALL export_graph(tenon_context* context, const tenon_export_args* args) {
  return guarded([&] {
    T::export_graph(Export(context, *args, OptionTable::of<T>().settings(args->values)));
  });
}

template <class... Offers>
class PluginTable {
 public:
  explicit PluginTable(const char* version) {
    (offer<Offers>(), ...);
    table_ = {
        .size = sizeof(tenon_plugin),
        .abi_version = TENON_ABI_VERSION,
        .version = version,
        .backend_count = backends_.size(),
        .backends = backends_.data(),
        .decoder_count = decoders_.size(),
        .decoders = decoders_.data(),
        .format_count = formats_.size(),
        .formats = formats_.data(),
        .operator_count = operators_.size(),
        .operators = operators_.data(),
        .source_count = sources_.size(),
        .sources = sources_.data(),
    };
  }

  const tenon_plugin* get() const { return &table_; }

 private:
  template <std::derived_from<Backend> T>
  void offer() {
    static const auto* const table = new BackendTable<T>();
    backends_.push_back(table->get());
  }

  template <Decoder T>
  void offer() {
    static tenon_decoder table{sizeof(tenon_decoder), T::kName, decode<T>, nullptr};
    if constexpr (Encoder<T>) {
      table.encode = encode<T>;
    } else if constexpr (ChannelEncoder<T>) {
      table.encode = encode_channels<T>;
    }
    decoders_.push_back(&table);
  }

  template <Format T>
  void offer() {
    static tenon_format table{
        .size = sizeof(tenon_format),
        .name = T::kName,
        .extensions = T::kExtensions,
        .recognise = recognise<T>,
        .import_graph = import_graph<T>,
        .index_files = nullptr,
        .option_count = OptionTable::of<T>().size(),
        .options = OptionTable::of<T>().data(),
        .export_graph = nullptr,
    };
    if constexpr (requires { T::kIndexFiles; }) {
      table.index_files = T::kIndexFiles;
    }
    if constexpr (requires { &T::export_graph; }) {
      table.export_graph = export_graph<T>;
    }
    formats_.push_back(&table);
  }

  template <Operator T>
  void offer() {
    static const auto* const table = new OperatorTable<T>();
    operators_.push_back(table->get());
  }

  template <Source T>
  void offer() {
    static const tenon_url_source table = SourceTable<T>::make();
    sources_.push_back(&table);
  }

  std::vector<const tenon_backend*> backends_;
  std::vector<const tenon_decoder*> decoders_;
  std::vector<const tenon_format*> formats_;
  std::vector<const tenon_operator*> operators_;
  std::vector<const tenon_url_source*> sources_;
  tenon_plugin table_{};
};

}  // namespace detail

/// The body of an entry function; TENON_PLUGIN exports it, and an application can link it in.
template <class... Offers>
const tenon_plugin* describe(const tenon_host* host_table, const char* version) noexcept {
  try {
    // Never freed: sessions may still be alive while static objects are destroyed.
    static const auto* const table = [&] {
      host = host_table;
      return new detail::PluginTable<Offers...>(version);
    }();
    return table->get();
  } catch (...) {
    return nullptr;
  }
}

}  // namespace tenon::plugin

#define TENON_PLUGIN(version, ...)                                                       \
  extern "C" const tenon_plugin* TENON_CALL tenon_plugin_entry(const tenon_host* host) { \
    return ::tenon::plugin::describe<__VA_ARGS__>(host, version);                        \
  }

#include "opengl/translation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <iterator>
#include <optional>
#include <spirv_cross/spirv_glsl.hpp>

#include "gpu/spirv.hpp"
#include "gpu/tensor.hpp"

namespace tenon::opengl {
namespace {

constexpr uint32_t kQuadWords = 4;

/// Moves the members, which are scalars, vectors and arrays of them, to where std140 has them.
ParameterLayout lay_out_as_uniforms(spirv_cross::Compiler& module, spirv_cross::TypeID block_id) {
  const spirv_cross::SPIRType& block = module.get_type(block_id);
  ParameterLayout layout;
  uint32_t next = 0;
  for (uint32_t member = 0; member < block.member_types.size(); ++member) {
    const spirv_cross::SPIRType& type = module.get_type(block.member_types[member]);
    const bool is_array = !type.array.empty();
    const uint32_t old_stride = std::bit_ceil(type.vecsize);
    const uint32_t old_start = module.type_struct_member_offset(block, member) / 4;
    const uint32_t count = is_array ? type.array[0] : 1;
    const auto start =
        static_cast<uint32_t>(gpu::round_up(next, is_array ? kQuadWords : old_stride));

    layout.places.resize(old_start + (count - 1) * old_stride + type.vecsize);
    for (uint32_t item = 0; item < count; ++item) {
      for (uint32_t lane = 0; lane < type.vecsize; ++lane) {
        layout.places[old_start + item * old_stride + lane] = start + item * kQuadWords + lane;
      }
    }
    module.set_member_decoration(block_id, member, spv::DecorationOffset, 4 * start);
    if (is_array) {
      module.set_decoration(block.member_types[member], spv::DecorationArrayStride, 4 * kQuadWords);
    }
    next = start + (is_array ? count * kQuadWords : type.vecsize);
  }
  layout.block_bytes = 4 * gpu::round_up(next, kQuadWords);
  return layout;
}

Translation to_glsl(std::vector<uint32_t> spirv, Dialect dialect) {
  spirv_cross::CompilerGLSL module(std::move(spirv));
  spirv_cross::CompilerGLSL::Options options;
  options.es = dialect.is_es;
  options.version = dialect.version;
  options.emit_push_constant_as_uniform_buffer = true;
  module.set_common_options(options);

  Translation result;
  const spirv_cross::ShaderResources resources = module.get_shader_resources();
  for (const spirv_cross::Resource& block : resources.push_constant_buffers) {
    result.parameters = lay_out_as_uniforms(module, block.base_type_id);
    module.set_decoration(block.id, spv::DecorationBinding, 0);
  }
  // Vulkan assumes that buffers do not overlap. Without being told, OpenGL could move no load
  // ahead of a store.
  for (const spirv_cross::Resource& buffer : resources.storage_buffers) {
    module.set_decoration(buffer.id, spv::DecorationRestrict);
  }
  result.source = module.compile();
  return result;
}

/// An entry of the cache is this, the parameters' places, and the source.
struct EntryHeader {
  uint32_t block_bytes;
  uint32_t place_count;
};

std::vector<std::byte> entry_of(const Translation& translation) {
  const auto& [places, block_bytes] = translation.parameters;
  const EntryHeader header{block_bytes, static_cast<uint32_t>(places.size())};
  std::vector<std::byte> entry;
  for (const auto part : {std::as_bytes(std::span(&header, 1)), std::as_bytes(std::span(places)),
                          std::as_bytes(std::span(translation.source))}) {
    std::copy(part.begin(), part.end(), std::back_inserter(entry));
  }
  return entry;
}

std::optional<Translation> translation_in(std::span<const std::byte> entry) {
  EntryHeader header{};
  if (entry.size() < sizeof(header)) {
    return std::nullopt;
  }
  std::memcpy(&header, entry.data(), sizeof(header));
  entry = entry.subspan(sizeof(header));
  if (entry.size() / sizeof(uint32_t) < header.place_count) {
    return std::nullopt;
  }
  ParameterLayout parameters{std::vector<uint32_t>(header.place_count), header.block_bytes};
  const std::span places = std::as_writable_bytes(std::span(parameters.places));
  std::copy_n(entry.begin(), places.size(), places.begin());
  entry = entry.subspan(places.size());
  return Translation{{reinterpret_cast<const char*>(entry.data()), entry.size()},
                     std::move(parameters)};
}

/// Read once, since the file may be replaced under a running process.
const std::string& translator_identity() {
  // SPIRV-Cross is linked in, so this library's file stands for it too. Never freed: a load may be
  // running while static objects are destroyed.
  static const auto* const identity =
      new std::string(gpu::identity_of_file_with(reinterpret_cast<void*>(to_glsl)));
  return *identity;
}

}  // namespace

Translation translate(const gpu::Shader& shader, const Driver& driver, plugin::Context host) {
  // OpenGL's compilers ignore the hints to unroll, and then keep a kernel's sums in memory. The
  // optimiser has followed them already.
  const bool optimise = !driver.is_software;
  const std::string key =
      fmt::format("opengl-glsl-{}-{:d}-{}-{:d}-{}", translator_identity(), driver.dialect.is_es,
                  driver.dialect.version, optimise, gpu::digest_of(shader));
  if (const auto entry = host.cache_load(key)) {
    if (std::optional<Translation> cached = translation_in({entry->data(), entry->size()})) {
      if (shader.inspect) {
        gpu::compile_to_spirv(shader, optimise, host);  // holds it to this device's limits
      }
      return std::move(*cached);
    }
  }
  try {
    Translation translation =
        to_glsl(gpu::compile_to_spirv(shader, optimise, host), driver.dialect);
    host.cache_store(key, entry_of(translation));
    return translation;
  } catch (const spirv_cross::CompilerError& error) {
    throw Error(TENON_ERROR_UNSUPPORTED,
                fmt::format("the kernel {} has no form in OpenGL: {}", shader.name, error.what()));
  }
}

}  // namespace tenon::opengl

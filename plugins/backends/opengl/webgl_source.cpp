#include "opengl/webgl_source.hpp"

#include <fmt/core.h>

namespace tenon::opengl {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kNameLetters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
constexpr std::string_view kPunctuation = "()[]{}.,;:?+-*/<>=!&|^";

constexpr std::string_view kKeptWords =
    " break const continue else false for if in inout out return true"
    " void bool int float bvec2 bvec3 bvec4 ivec2 ivec3 ivec4 vec2 vec3 vec4 mat2 mat3 mat4"
    " abs acos all any asin atan ceil clamp cos cross degrees distance dot equal exp exp2"
    " faceforward floor fract greaterThan greaterThanEqual inversesqrt length lessThan"
    " lessThanEqual log log2 matrixCompMult max min mix normalize not notEqual pow radians reflect"
    " refract sign sin smoothstep sqrt step tan ";

class Confiner {
 public:
  Confiner(std::string_view source, std::span<const webdnn::Uniform> uniforms)
      : source_(source), uniforms_(uniforms), rest_(source) {}

  std::string run() {
    std::string_view previous;
    for (std::string_view token; !(token = next()).empty(); previous = token) {
      if (token == "precision") {
        skip_statement();
      } else if (token == "uniform") {
        define_uniform();
      } else {
        result_ += previous == "." && is_swizzle(token) ? std::string(token) : renamed(token);
      }
    }
    return std::move(result_);
  }

 private:
  static bool is_swizzle(std::string_view word) {
    return word.size() <= 4 && word.find_first_not_of("xyzwrgbastpq") == std::string_view::npos;
  }

  static bool is_name(std::string_view token) {
    return token.substr(0, 1).find_first_of(kNameLetters.substr(0, kNameLetters.find('0'))) == 0;
  }

  static std::string renamed(std::string_view token) {
    if (token == "sampler2D") {
      return "int";
    }
    const bool is_kept =
        !is_name(token) || kKeptWords.find(fmt::format(" {} ", token)) != std::string_view::npos;
    return std::string(is_kept ? "" : "model_").append(token);
  }

  void skip_statement() {
    for (std::string_view token = next(); token != ";"; token = next()) {
      require(!token.empty(), "it ends inside a statement");
    }
    result_ += ' ';
  }

  /// As in OpenGL, one that gets no value is 0.
  void define_uniform() {
    const std::string type = renamed(next());
    const std::string_view name = next();
    require(next() == ";", "a uniform must be declared by itself, and not as an array");
    std::array<float, 4> value{};
    for (const webdnn::Uniform& uniform : uniforms_) {
      value = uniform.name == name ? uniform.value : value;
    }
    result_ += fmt::format("const {0} {1} = {0}(vec4({2:.8e}, {3:.8e}, {4:.8e}, {5:.8e}));", type,
                           renamed(name), value[0], value[1], value[2], value[3]);
  }

  /// Empty at the end. Precision qualifiers are dropped: all is highp.
  std::string_view next() {
    std::string_view token = next_token();
    while (token == "lowp" || token == "mediump" || token == "highp") {
      result_ += ' ';  // or its neighbours could join, and start a comment
      token = next_token();
    }
    return token;
  }

  std::string_view next_token() {
    skip_blanks();
    if (rest_.empty()) {
      return {};
    }
    if (is_name(rest_)) {
      return take(end_of(kNameLetters));
    }
    if (end_of(kDigits) > 0) {
      return take(end_of_number());
    }
    require(kPunctuation.find(rest_.front()) != std::string_view::npos,
            "it has a directive, or a character that is not GLSL's");
    return take(1);
  }

  void skip_blanks() {
    while (true) {
      result_ += take(end_of(" \t\r\n"));
      if (rest_.starts_with("//")) {
        take(rest_.find('\n'));
      } else if (rest_.starts_with("/*")) {
        const size_t end = rest_.find("*/", 2);
        require(end != std::string_view::npos, "it ends inside a comment");
        const std::string_view comment = take(end + 2);
        result_.append(" ").append(std::count(comment.begin(), comment.end(), '\n'), '\n');
      } else {
        return;
      }
    }
  }

  size_t end_of_number() const {
    if (rest_.starts_with("0x") || rest_.starts_with("0X")) {
      return end_of("0123456789abcdefABCDEF", 2);
    }
    const size_t mantissa = end_of("0123456789.");
    const size_t marker = end_of("eE", mantissa);
    return marker == mantissa + 1 ? end_of(kDigits, end_of("+-", marker)) : mantissa;
  }

  size_t end_of(std::string_view letters, size_t start = 0) const {
    return std::min(rest_.find_first_not_of(letters, start), rest_.size());
  }

  std::string_view take(size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void require(bool holds, const char* problem) const {
    if (!holds) {
      const std::string_view before = source_.substr(0, source_.size() - rest_.size());
      throw Error(TENON_ERROR_INVALID_MODEL,
                  fmt::format("line {} of the shader: {}",
                              std::count(before.begin(), before.end(), '\n') + 1, problem));
    }
  }

  std::string_view source_;
  std::span<const webdnn::Uniform> uniforms_;
  std::string_view rest_;
  std::string result_;
};

}  // namespace

std::string confine_fragment_shader(std::string_view source,
                                    std::span<const webdnn::Uniform> uniforms) {
  return Confiner(source, uniforms).run();
}

}  // namespace tenon::opengl

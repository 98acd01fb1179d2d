#include "core/graph/dim.hpp"

#include <catch2/catch.hpp>
#include <random>

namespace tenon {
namespace {

/// An expression, and what plain arithmetic gives for it.
struct Expression {
  Dim dim;
  int64_t value;
};

Expression random_expression(std::mt19937& random, const Ints& sizes, int depth) {
  const auto pick = [&random](int64_t count) { return static_cast<int64_t>(random() % count); };
  if (depth == 0) {
    const int64_t symbol = pick(std::ssize(sizes));
    const int64_t number = pick(15) - 5;
    return pick(3) == 0 ? Expression{number, number}
                        : Expression{Dim::symbol(std::to_string(symbol)), sizes[symbol]};
  }
  const Expression left = random_expression(random, sizes, depth - 1);
  const Expression right = random_expression(random, sizes, static_cast<int>(pick(depth)));
  const int64_t choice = pick(7);
  const double ratio = static_cast<double>(left.value) / static_cast<double>(right.value);
  if (choice == 0 && right.value != 0) {
    return {floor_div(left.dim, right.dim), static_cast<int64_t>(std::floor(ratio))};
  }
  if (choice == 1 && right.value != 0) {
    return {ceil_div(left.dim, right.dim), static_cast<int64_t>(std::ceil(ratio))};
  }
  switch (choice) {
    case 2:
      return {left.dim * right.dim, left.value * right.value};
    case 3:
      return {min(left.dim, right.dim), std::min(left.value, right.value)};
    case 4:
      return {max(left.dim, right.dim), std::max(left.value, right.value)};
    case 5:
      return {left.dim - right.dim, left.value - right.value};
    default:
      return {left.dim + right.dim, left.value + right.value};
  }
}

TEST_CASE("simplifying never changes a value, and ranges hold it") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 4000; ++trial) {
    const Ints sizes{static_cast<int64_t>(random() % 4), static_cast<int64_t>(random() % 40)};
    const auto [dim, value] = random_expression(random, sizes, 3);
    const Dim result =
        dim.substitute([&sizes](const Dim& symbol) { return sizes[std::stoi(to_string(symbol))]; });
    INFO(to_string(dim) << " at " << to_string(sizes));
    REQUIRE(result.value() == value);
    REQUIRE(dim.range().low <= value);
    REQUIRE(dim.range().high >= value);
  }
}

TEST_CASE("equal sizes have equal forms") {
  const Dim n = Dim::symbol("n");
  const Dim m = Dim::symbol("m");
  CHECK((n + m) * (n - m) == n * n - m * m);
  CHECK(floor_div(n * (m + 1) * 768, n * 64) == 12 * m + 12);
  CHECK(floor_div(n * (n + m), n + m) == n);
  CHECK(floor_div(floor_div(n + 1, 2) + 1, 2) == floor_div(n + 3, 4));
  CHECK(floor_div(2 * n + 1, 2) == n);
  CHECK(min(n, INT64_MAX) == n);
  CHECK(max(n - INT64_MAX, -1) == -1);
  CHECK(broadcast(n, min(n, 512)) == n);
  CHECK(broadcast(n, min(n, 1)) == n);
  CHECK(broadcast(broadcast(n, m), n) == broadcast(m, n));
  CHECK(to_string(2 * n * m - n + 1) == "2*m*n - n + 1");
}

TEST_CASE("unknown sizes are neither equal nor different") {
  const Dim unknown = Dim::unknown();
  CHECK(unknown != Dim::unknown());
  CHECK_FALSE(differ(unknown, Dim::unknown()));
  CHECK(differ(unknown, unknown + 1));
  CHECK(unify(unknown, 3, "sizes") == 3);
}

TEST_CASE("impossible sizes are errors") {
  using Catch::Contains;
  CHECK_THROWS_WITH(Dim(INT64_MAX) + 1, Contains("overflows"));
  CHECK_THROWS_WITH(floor_div(INT64_MIN, -1), Contains("overflows"));
  CHECK_THROWS_WITH(floor_div(Dim::symbol("n"), 0), Contains("divided by zero"));
  CHECK_THROWS_WITH(broadcast(Shape{2, 3}, Shape{4}), Contains("[2, 3] and [4]"));
  CHECK_THROWS_WITH(unify(2, 3, "the widths"), Contains("the widths must be equal"));
}

TEST_CASE("an expression cannot grow without bound") {
  Dim dim = Dim::symbol("n");
  for (int step = 0; step < 200; ++step) {
    dim = min(dim + Dim::unknown(), Dim::unknown()) + max(dim, Dim::unknown());
  }
  CHECK(to_string(dim).size() < 10000);
}

}  // namespace
}  // namespace tenon

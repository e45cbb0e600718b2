#include "common/model/datatype.hpp"

#include <fmt/format.h>

#include "common/basics/errors.hpp"
#include "common/basics/ranges.hpp"
#include "common/basics/text.hpp"
#include "common/model/limits.hpp"

namespace collcheck {

namespace {

// In the order of Constructor, from `contiguous` on.
constexpr std::array<std::string_view, 7> constructor_forms = {
    "contiguous(COUNT,TYPE)",         "vector(COUNT,LENGTH,STRIDE,TYPE)", "hvector(COUNT,LENGTH,BYTES,TYPE)",
    "indexed(LENGTH@INDEX,...,TYPE)", "hindexed(LENGTH@BYTES,...,TYPE)",  "struct(LENGTH*TYPE@BYTES,...)",
    "resized(TYPE,LB,EXTENT)"};

std::string_view form_of(Constructor constructor) {
  return constructor_forms.at(static_cast<std::size_t>(constructor) - 1);
}
std::string name_in(std::string_view form) { return std::string(form.substr(0, form.find('('))); }

std::string spell_recipe(const Recipe& recipe) {
  const std::vector<std::int64_t>& numbers = recipe.numbers;
  const std::string& member = recipe.members.front().text();
  std::vector<std::string> parts;
  const Constructor how = recipe.constructor;
  const bool has_blocks = how == Constructor::indexed || how == Constructor::hindexed || how == Constructor::structure;
  for (std::size_t i = 0; has_blocks && i < numbers.size(); i += 2) {
    const std::string type = how == Constructor::structure ? "*" + recipe.members[i / 2].text() : "";
    parts.push_back(fmt::format("{}{}@{}", numbers[i], type, numbers[i + 1]));
  }
  if (!has_blocks) parts.push_back(fmt::to_string(fmt::join(numbers, ",")));
  if (how != Constructor::structure) parts.insert(how == Constructor::resized ? parts.begin() : parts.end(), member);
  return fmt::format("{}({})", name_in(form_of(how)), fmt::join(parts, ","));
}

void append_within_limits(TypeMap& map, std::int64_t length, std::int64_t displacement, const TypeMap& member) {
  if (length < 0) throw InputError("a block length is negative");
  if (displacement % member.alignment() != 0)
    throw InputError("displacement {} misaligns a member that needs {} bytes", displacement, member.alignment());
  const std::int64_t new_runs = member.is_dense() ? 1 : length * std::ssize(member.runs());
  if (std::ssize(map.runs()) + new_runs > limits::type_runs)
    throw InputError("it is past the limit of {} separate pieces", limits::type_runs);
  map.append(length, displacement, member);
  if (std::max({map.size(), map.storage_range(1).high, -map.storage_range(1).low}) > limits::type_bytes)
    throw InputError("it is past the limit of {} bytes", limits::type_bytes);
}

TypeMap map_recipe(const Recipe& recipe) {
  const std::vector<std::int64_t>& numbers = recipe.numbers;
  const TypeMap& member = recipe.members.front().map();
  const bool in_elements = recipe.constructor == Constructor::vector || recipe.constructor == Constructor::indexed;
  const std::int64_t unit = in_elements ? member.extent() : 1;
  TypeMap map;
  if (recipe.constructor == Constructor::resized) {
    if (numbers[1] < 0) throw InputError("its extent is negative");
    if (numbers[1] % member.alignment() != 0) throw InputError("extent {} misaligns its elements", numbers[1]);
    map = member;
    map.resize(numbers[0], numbers[1]);
  } else if (recipe.constructor == Constructor::contiguous) {
    append_within_limits(map, numbers[0], 0, member);
  } else if (recipe.constructor == Constructor::vector || recipe.constructor == Constructor::hvector) {
    if (numbers[0] < 0) throw InputError("its count is negative");
    for (std::int64_t i = 0; i < numbers[0]; ++i) append_within_limits(map, numbers[1], i * numbers[2] * unit, member);
  } else {
    for (std::size_t i = 0; i < numbers.size(); i += 2) {
      const Datatype& type = recipe.members[std::min(i / 2, recipe.members.size() - 1)];
      append_within_limits(map, numbers[i], numbers[i + 1] * unit, type.map());
    }
    if (recipe.constructor == Constructor::structure) map.pad_like_a_struct();
  }
  return map;
}

Datatype parse_expression(std::string_view text, int depth);

Recipe parse_arguments(Constructor constructor, const std::vector<std::string_view>& arguments, int depth) {
  const auto expect = [&](bool holds) {
    if (!holds) throw InputError("expected the form {}", form_of(constructor));
  };
  Recipe recipe{constructor, {}, {}};
  const auto add_number = [&](std::string_view text) {
    recipe.numbers.push_back(parse_number(trim(text), "a type's argument", -limits::type_bytes, limits::type_bytes));
  };
  const auto add_member = [&](std::string_view text) { recipe.members.push_back(parse_expression(text, depth + 1)); };

  if (constructor == Constructor::resized) {
    expect(arguments.size() == 3);
    add_member(arguments[0]);
    std::for_each(arguments.begin() + 1, arguments.end(), add_number);
  } else if (constructor == Constructor::structure) {
    for (const std::string_view argument : arguments) {
      const std::vector<std::string_view> placed = split(argument, '@');
      const std::vector<std::string_view> repeated = split(placed.front(), '*');
      expect(placed.size() == 2 && repeated.size() <= 2);
      add_number(repeated.size() == 2 ? repeated.front() : "1");
      add_member(repeated.back());
      add_number(placed.back());
    }
  } else {
    const bool has_blocks = constructor == Constructor::indexed || constructor == Constructor::hindexed;
    expect(has_blocks ? arguments.size() >= 2 : arguments.size() == (constructor == Constructor::contiguous ? 2U : 4U));
    for (std::size_t i = 0; i + 1 < arguments.size(); ++i) {
      const std::vector<std::string_view> numbers = split(arguments[i], '@');
      expect(numbers.size() == (has_blocks ? 2U : 1U));
      std::ranges::for_each(numbers, add_number);
    }
    add_member(arguments.back());
  }
  return recipe;
}

Datatype parse_expression(std::string_view text, int depth) {
  text = trim(text);
  const std::size_t open = text.find('(');
  if (open == std::string_view::npos) return Datatype(scalar_named(text));
  if (depth >= limits::type_depth) throw InputError("the type is past the nesting limit of {}", limits::type_depth);
  if (text.back() != ')') throw InputError("type '{}' does not end with ')'", text);
  static const std::vector<std::string> names = transformed(constructor_forms, name_in);
  const auto constructor =
      static_cast<Constructor>(parse_choice(trim(text.substr(0, open)), "type constructor", names) + 1);
  return Datatype(parse_arguments(constructor, split(text.substr(open + 1, text.size() - open - 2), ','), depth));
}

// The sequence of scalar types, without their places.
std::vector<std::pair<const Scalar*, std::int64_t>> signature_of(const TypeMap& map, std::int64_t bytes) {
  std::vector<std::pair<const Scalar*, std::int64_t>> signature;
  map.for_each_run(bytes, [&](const ScalarRun& run) {
    if (signature.empty() || signature.back().first != run.scalar) signature.emplace_back(run.scalar, 0);
    signature.back().second += run.count;
  });
  return signature;
}

}  // namespace

Datatype::Datatype() : Datatype(all_scalars().front()) {}

Datatype::Datatype(const Scalar& scalar) {
  static const std::vector<Node> predefined = transformed(all_scalars(), [](const Scalar& each) {
    return Node{{}, each.name, TypeMap(each), &each, 0};
  });
  // Owned by nobody, so that threads share no reference count.
  node_ = {std::shared_ptr<void>(), &predefined[&scalar - all_scalars().data()]};
}

Datatype::Datatype(Recipe recipe) {
  Node node{{}, spell_recipe(recipe), {}, &recipe.members.front().scalar(), 0};
  try {
    for (const Datatype& member : recipe.members) {
      if (member.scalar().group == TypeGroup::pair) throw InputError("pair types cannot be members of a derived type");
      node.depth = std::max(node.depth, member.depth() + 1);
    }
    node.map = map_recipe(recipe);
  } catch (const InputError& error) {
    throw InputError("type {}: {}", node.text, error.what());
  }
  node.recipe = std::move(recipe);
  node_ = std::make_shared<const Node>(std::move(node));
}

Datatype Datatype::parse(std::string_view text) { return parse_expression(text, 0); }

std::int64_t Datatype::elements_of(const Datatype& other) const {
  const std::int64_t size = map().size();
  if (size == 0) return 0;
  if (other.map().size() == 0 || size % other.map().size() != 0) return -1;
  return signature_of(map(), size) == signature_of(other.map(), size) ? size / other.map().size() : -1;
}

}  // namespace collcheck

#include "common/basics/ranges.hpp"
#include "common/keys/draw.hpp"

namespace collcheck {
namespace {

const Scalar& random_member_scalar(Random& random) {
  if (random.percent(50)) return all_scalars().front();
  // Pairs come last, and cannot be members.
  const auto scalars = c_scalars();
  const auto pairs = std::ranges::find_if(scalars, [](const Scalar& s) { return s.group == TypeGroup::pair; });
  return scalars[static_cast<std::size_t>(random.below(static_cast<std::size_t>(pairs - scalars.begin())))];
}

std::int64_t align_up(std::int64_t bytes, std::int64_t alignment) {
  return (bytes + alignment - 1) / alignment * alignment;
}

// Gaps before and after the data, so the lower bound is zero or negative, or follows the data's own.
Datatype widened(Random& random, const Datatype& member) {
  const ByteRange storage = member.map().storage_range(1);
  const std::int64_t unit = member.map().alignment();
  const std::int64_t before = unit * random.pick({0, 0, 1, 2});
  const std::int64_t after = unit * random.between(0, 3);
  return Datatype(
      {Constructor::resized, {storage.low - before, align_up(storage.size(), unit) + before + after}, {member}});
}

// Like a column of a matrix: the elements interleave, and the true extent exceeds the extent.
Datatype interleaved(Random& random, const Scalar& scalar) {
  const std::int64_t length = random.between(2, 3);
  const Datatype strided({Constructor::vector, {length, 1, length + 1}, {Datatype(scalar)}});
  return Datatype({Constructor::resized, {0, length * scalar.size}, {strided}});
}

// `lengths` of the member, in blocks that do not touch, from a random first displacement and in any order.
Datatype placed_blocks(Random& random, const Datatype& member, const std::vector<int>& lengths) {
  const bool in_bytes = random.percent(50);
  std::vector<std::pair<std::int64_t, std::int64_t>> blocks;
  std::int64_t next = random.pick({0, 0, 1, 3, -1, -4});
  for (const int length : lengths) {
    blocks.emplace_back(length, next * (in_bytes ? member.map().extent() : 1));
    next += length + random.between(0, 2);
  }
  if (random.percent(30)) random.shuffle(blocks);
  Recipe recipe{in_bytes ? Constructor::hindexed : Constructor::indexed, {}, {member}};
  for (const auto& [length, at] : blocks) append(recipe.numbers, {length, at});
  return Datatype(recipe);
}

Datatype strided_blocks(Random& random, const Datatype& member, int count, int length) {
  const std::int64_t stride = std::int64_t{length + random.between(0, 2)} * (random.percent(15) ? -1 : 1);
  if (random.percent(70)) return Datatype({Constructor::vector, {count, length, stride}, {member}});
  return Datatype({Constructor::hvector, {count, length, stride * member.map().extent()}, {member}});
}

Datatype random_struct(Random& random) {
  Recipe recipe{Constructor::structure, {}, {}};
  std::int64_t next = 0;
  const std::int64_t shift = random.pick({0, 0, 16, -16});
  for (int left = random.between(1, 3); left > 0; --left) {
    Datatype member(random_member_scalar(random));
    if (random.percent(20)) member = Datatype({Constructor::vector, {2, 1, 2}, {member}});
    const std::int64_t length = random.between(1, 2);
    const std::int64_t at = align_up(next + random.pick({0, 0, 4}), member.map().alignment());
    append(recipe.numbers, {length, at + shift});
    recipe.members.push_back(member);
    next = at + length * member.map().extent();
  }
  return Datatype(recipe);
}

Datatype wrap(Random& random, const Datatype& member) {
  switch (random.below(5)) {
    case 0:
      return Datatype({Constructor::contiguous, {random.between(1, 4)}, {member}});
    case 1: {
      const int count = random.between(1, 3);
      return strided_blocks(random, member, count, random.between(1, 2));
    }
    case 2: {
      std::vector<int> lengths(static_cast<std::size_t>(random.between(1, 3)));
      for (int& length : lengths) length = random.between(1, 2);
      return placed_blocks(random, member, lengths);
    }
    case 3:
      return placed_blocks(random, member, {1});
    default:
      return widened(random, member);
  }
}

Datatype random_type_of_length(Random& random, const Datatype& scalar, int length) {
  switch (random.below(4)) {
    case 0:
      return length == 1 ? scalar : Datatype({Constructor::contiguous, {length}, {scalar}});
    case 1:
      return strided_blocks(random, scalar, length, 1);
    case 2:
      return placed_blocks(random, scalar, length == 1 ? std::vector{1} : std::vector{1, length - 1});
    default:
      return widened(random, Datatype({Constructor::contiguous, {length}, {scalar}}));
  }
}

}  // namespace

Datatype random_derived_type(Random& random) {
  const Scalar& scalar = random_member_scalar(random);
  if (random.percent(3)) return Datatype({Constructor::contiguous, {0}, {Datatype(scalar)}});
  if (random.percent(7)) return interleaved(random, scalar);
  Datatype type = random.percent(15) ? random_struct(random) : wrap(random, Datatype(scalar));
  while (type.depth() < 3 && random.percent(25)) type = wrap(random, type);
  return type;
}

std::pair<Datatype, Datatype> random_matching_types(Random& random) {
  const Datatype scalar(random_member_scalar(random));
  const int fine = random.pick({1, 1, 2, 3});
  const Datatype coarse = random_type_of_length(random, scalar, fine * random.between(1, 3));
  return {coarse, fine == 1 && random.percent(60) ? scalar : random_type_of_length(random, scalar, fine)};
}

}  // namespace collcheck

// A datatype as a value: the expression that builds it, and its type map.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/type_map.hpp"

namespace collcheck {

enum class Constructor { predefined, contiguous, vector, hvector, indexed, hindexed, structure, resized };

class Datatype;

// The arguments of one MPI_Type_* call.
//   contiguous(COUNT,T)                        numbers = {count}
//   vector(COUNT,LENGTH,STRIDE,T), hvector     numbers = {count, length, stride}
//   indexed(LENGTH@AT,...,T), hindexed         numbers = {length, at, length, at, ...}
//   struct(LENGTH*T@AT,...)                    the same, and a member for each pair
//   resized(T,LB,EXTENT)                       numbers = {lb, extent}
struct Recipe {
  Constructor constructor = Constructor::predefined;
  std::vector<std::int64_t> numbers;
  std::vector<Datatype> members;
};

class Datatype {
 public:
  Datatype();  // int
  explicit Datatype(const Scalar& scalar);
  explicit Datatype(Recipe recipe);  // throws InputError past a limit, or for misaligned members
  static Datatype parse(std::string_view text);

  [[nodiscard]] const std::string& text() const { return node_->text; }
  [[nodiscard]] const Recipe& recipe() const { return node_->recipe; }
  [[nodiscard]] const TypeMap& map() const { return node_->map; }
  [[nodiscard]] bool is_derived() const { return recipe().constructor != Constructor::predefined; }
  [[nodiscard]] int depth() const { return node_->depth; }

  // The predefined type itself, or the first one that the expression names.
  [[nodiscard]] const Scalar& scalar() const { return *node_->scalar; }

  // Whether the inputs of a sum can be made inexact: rounding=yes.
  [[nodiscard]] bool can_round() const {
    return !is_derived() && scalar().group == TypeGroup::floating && !scalar().fields.front().is_quadruple();
  }

  // How many elements of `other` have the signature of one element of this; -1 if no number does.
  [[nodiscard]] std::int64_t elements_of(const Datatype& other) const;

  bool operator==(const Datatype& other) const { return node_ == other.node_ || text() == other.text(); }

 private:
  struct Node {
    Recipe recipe;
    std::string text;
    TypeMap map;
    const Scalar* scalar;
    int depth;
  };

  std::shared_ptr<const Node> node_;
};

}  // namespace collcheck

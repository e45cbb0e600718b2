// Datatypes as C: the MPI calls that build them, and their shapes.
#pragma once

#include <string>
#include <vector>

#include "common/model/datatype.hpp"
#include "driver/export/c_text.hpp"

namespace collcheck {

// Names each type that it is asked about, once.
class CTypes {
 public:
  explicit CTypes(CDefinitions& definitions) : definitions_(definitions) {}

  // An expression that gives a committed handle. That of a derived type must be freed.
  std::string handle(const Datatype& type);

  // The name of its Shape. Padding is what lies within its scalars, which a call may write.
  std::string shape(const Datatype& type, bool with_padding = false);

  // A statement for each derived type that has a shape.
  std::string self_checks();

 private:
  CDefinitions& definitions_;
  std::vector<Datatype> built_;
  std::vector<Datatype> shaped_;
};

}  // namespace collcheck

// What a rank attaches to a communicator, a datatype or a window. SimGrid's own attributes would be shared by all
// ranks on a predefined type, and end in no fixed order.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "worker/simgrid/internals.hpp"

namespace collcheck::sim {

struct Topology;

struct Properties {
  struct Attribute {
    int key;
    void* value;
  };
  std::vector<Attribute> attributes;  // oldest first
  std::optional<std::string> name;
  MPI_Errhandler handler = MPI_ERRORS_ARE_FATAL;
  std::shared_ptr<const Topology> topology;
  int nonblocking_duplicates = 0;
};

// All of these are the running rank's.
Properties& properties_of(const void* object);

// Returns the first error of a copy callback.
int copy_attributes(const void* from, const void* to);

// Calls the delete callbacks, the newest first.
void end_properties(const void* object);
void end_properties_of_predefined_types();

void forget_properties();

}  // namespace collcheck::sim

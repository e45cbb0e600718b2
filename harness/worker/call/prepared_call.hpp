// One rank's arguments for one call, alive until the call has been verified.
#pragma once

#include <optional>
#include <vector>

#include "worker/call/host.hpp"
#include "worker/call/user_op.hpp"

namespace collcheck {

class PreparedCall {
 public:
  // The host knows nothing of the ranks of a prelude, so there each is checked by itself.
  PreparedCall(Host& host, const Case& c, const Call& call, int rank, MPI_Comm comm, bool is_prelude);
  PreparedCall(const PreparedCall&) = delete;
  PreparedCall& operator=(const PreparedCall&) = delete;
  ~PreparedCall();

  [[nodiscard]] const Arguments& arguments() const { return arguments_; }

  // Puts the data of call number `index` into the buffers.
  void fill(std::int64_t index);

  // Reports whatever differs from the reference. A call that was refused has no result.
  void verify(bool has_result = true);

  // MPI allows this while a nonblocking call is pending.
  void free_handles();

 private:
  // One side as MPI takes it.
  struct Description {
    void* buffer = nullptr;
    std::int64_t count = 0;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    const int* counts = nullptr;
    const int* displacements = nullptr;
    const MPI_Datatype* types = nullptr;
  };

  // An array of counts, displacements or types.
  struct List {
    const char* name;
    const std::byte* memory;
    std::size_t entry_size;
    std::vector<std::byte> given;
  };

  [[nodiscard]] std::vector<Flaw> find_flaws(bool has_result);
  [[nodiscard]] const CodeLocation* code() const;
  [[nodiscard]] bool is_scratch(Side side) const;
  Description describe(Side side);
  void move_to_bottom(Description& description);
  template <class T, class Field>
  const T* list_of(const std::vector<Block>& blocks, const char* name, Field field);
  std::byte* allocate(std::size_t bytes, BufferUse use, const char* name);

  Host& host_;
  const Case& case_;
  const Call& call_;
  CommShape shape_;
  int rank_;
  bool is_prelude_;
  TypeHandle type_;
  std::optional<TypeHandle> alt_type_;
  OpHandle op_;
  std::optional<OperandType> operand_type_;
  RankBuffers buffers_;
  std::vector<std::byte*> memory_;
  std::vector<List> lists_;
  std::vector<MPI_Datatype> absolute_types_;  // for MPI_BOTTOM
  Arguments arguments_;
  std::int64_t index_ = 0;
  std::shared_ptr<const Reference> reference_;
};

}  // namespace collcheck

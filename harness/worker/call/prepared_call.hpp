// One rank's arguments for one call, alive until the call has been verified.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "common/basics/ranges.hpp"
#include "common/model/plan.hpp"
#include "worker/call/host.hpp"
#include "worker/call/user_op.hpp"

namespace collcheck {

class PreparedCall {
 public:
  // The host knows nothing of the ranks of a prelude, so there each is checked by itself.
  PreparedCall(Host& host, const Case& c, const Call& call, int rank, MPI_Comm comm, bool is_prelude)
      : host_(host),
        case_(c),
        call_(call),
        shape_(c.shape()),
        rank_(rank),
        is_prelude_(is_prelude),
        type_(call.type),
        op_(call.op),
        buffers_(call, shape_, rank) {
    arguments_.comm = comm;
    if (!call.operation->moves_data()) return;
    if (call.alt_type) alt_type_.emplace(*call.alt_type);
    if (is_user_op(call.op)) operand_type_.emplace(host, type_);
    const Description send = describe(Side::send);
    const Description receive = describe(Side::receive);
    const Description& both = leading_side(call, shape_, rank) == Side::send ? send : receive;
    const auto count = [](const Description& side) { return static_cast<int>(side.count); };
    const int named = root_argument(call, shape_, rank);
    const int root = named == root_is_self ? MPI_ROOT : named == root_is_beside ? MPI_PROC_NULL : named;
    arguments_ = {send.buffer,    count(send),
                  send.counts,    send.displacements,
                  send.type,      send.types,
                  receive.buffer, count(receive),
                  receive.counts, receive.displacements,
                  receive.type,   receive.types,
                  both.buffer,    count(both),
                  both.type,      op_.get(),
                  root,           comm};
    if (call.large_count) arguments_.large = {send.count, receive.count, both.count};
  }

  PreparedCall(PreparedCall&&) = delete;

  ~PreparedCall() {
    for (std::byte* memory : memory_) host_.release(memory);
    for (MPI_Datatype& type : absolute_types_) MPI_Type_free(&type);
  }

  [[nodiscard]] const Arguments& arguments() const { return arguments_; }

  // Puts the data of call number `index` into the buffers.
  void fill(std::int64_t index) {
    index_ = index;
    reference_ = is_prelude_ ? std::make_shared<const Reference>(call_, shape_, ~data_seed(case_, index), rank_)
                             : host_.reference(call_, index);
    buffers_.fill(*reference_);
    host_.note_filled(buffers_, index);
  }

  // Reports whatever differs from the reference. A call that was refused has no result.
  void verify(bool has_result = true) {
    host_.note_complete(index_);
    for (auto& [symptom, address] : find_flaws(has_result)) {
      if (Stack writer = address == nullptr ? Stack() : host_.last_writer(address); !writer.empty())
        symptom.places.push_back(
            {symptom.kind == Kind::clobber ? Role::written : Role::last_written, std::move(writer)});
      if (case_.calls > 1 || !case_.after.empty() || index_ > 0)
        symptom.what += fmt::format(", in call {} ({})", index_ + 1, call_.operation.name());
      if (is_prelude_) symptom.what += ", on the earlier communicator";
      if (is_prelude_) symptom.wrong_value.reset();
      if (symptom.wrong_value) symptom.wrong_value->call = index_;
      host_.report(std::move(symptom));
    }
    reference_.reset();
  }

  // MPI allows this while a nonblocking call is pending.
  void free_handles() {
    type_.free();
    if (alt_type_) alt_type_->free();
    op_.free();
  }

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

  [[nodiscard]] std::vector<Flaw> find_flaws(bool has_result) {
    const auto flaw = [&](Kind kind, std::string what, const std::byte* address = nullptr) {
      return Flaw{{kind, rank_, std::move(what)}, address};
    };
    if (!call_.operation->moves_data()) {
      const auto absent = is_prelude_ ? std::nullopt : host_.rank_yet_to_enter(index_);
      if (!absent || !has_result) return {};
      return {flaw(Kind::wrong_result, fmt::format("leaves the barrier before rank {} has entered it", *absent))};
    }
    // Where more than one result is right, the ranks of an allreduce must still all get the same one.
    const bool may_differ = has_result && !is_prelude_ &&
                            (call_.rounding || (is_logical_op(call_.op) && call_.operation->name == "allreduce"));
    const std::uint64_t hash = may_differ ? buffers_.result_hash() : 0;
    BufferUse& send_use = buffers_.buffer(Side::send).use;
    const BufferUse true_use = std::exchange(send_use, is_scratch(Side::send) ? BufferUse::absent : send_use);
    std::vector<Flaw> flaws = buffers_.verify(*reference_);
    send_use = true_use;
    if (!has_result) std::erase_if(flaws, [](const Flaw& each) { return each.symptom.kind == Kind::wrong_result; });
    // Each of two groups has a result of its own.
    const std::int64_t result = shape_.is_in_second_group(rank_) ? ~index_ : index_;
    if (const auto other = may_differ && flaws.empty() ? host_.disagreeing_rank(result, hash) : std::nullopt) {
      flaws.push_back(
          flaw(Kind::wrong_result,
               fmt::format("gets {} from rank {}'s, but MPI requires identical results",
                           call_.rounding ? "a sum whose last bits differ" : "a value for true that differs", *other)));
    }
    for (const List& list : lists_) {
      if (list.given.empty() || std::memcmp(list.given.data(), list.memory, list.given.size()) == 0) continue;
      const std::byte* changed = std::mismatch(list.given.begin(), list.given.end(), list.memory).second;
      flaws.push_back(flaw(Kind::clobber,
                           fmt::format("changes entry {} of the caller's {}, which is const",
                                       static_cast<std::size_t>(changed - list.memory) / list.entry_size, list.name),
                           changed));
    }
    return flaws;
  }

  // Null unless the call goes to loaded code.
  [[nodiscard]] const CodeLocation* code() const {
    return host_.entry() != nullptr && call_.operation == case_.target.operation ? &host_.entry()->code() : nullptr;
  }

  [[nodiscard]] bool is_scratch(Side side) const {
    return buffers_.buffer(side).use == BufferUse::input && code() != nullptr && code()->clobbers_input;
  }

  Description describe(Side side) {
    RankBuffer& buffer = buffers_.buffer(side);
    if (buffer.use != BufferUse::absent) {
      const auto lead = static_cast<std::size_t>(buffer_lead(case_, call_));
      buffer.memory = allocate(lead + buffer.size(), is_scratch(side) ? BufferUse::output : buffer.use,
                               side == Side::send ? "send buffer" : "receive buffer") +
                      lead;
      if (call_.huge) host_.spare_memory(buffer, buffers_.unchecked_memory(side));
    }
    const auto handle = [&](const auto& typed) { return typed.type == &call_.type ? type_.get() : alt_type_->get(); };
    const SideArguments planned = side_arguments(case_, call_, rank_, side, buffer.layout);
    Description description{passes_in_place(call_, rank_, side) ? MPI_IN_PLACE : buffer.origin(), planned.count,
                            handle(planned)};
    if (planned.junk == SideArguments::Junk::null_type) description.type = MPI_DATATYPE_NULL;
    if (planned.junk == SideArguments::Junk::wrong_type)
      description.type = description.type == MPI_DOUBLE ? MPI_CHAR : MPI_DOUBLE;
    if (is_at_bottom(case_, call_, buffer.use != BufferUse::absent, planned)) move_to_bottom(description);
    if (!planned.has_arrays) return description;
    const auto numbers = [&](const char* name, std::int64_t Block::*field, bool are_wide) {
      return are_wide ? reinterpret_cast<const int*>(list_of<std::int64_t>(planned.listed, name, std::mem_fn(field)))
                      : list_of<int>(planned.listed, name, std::mem_fn(field));
    };
    const Collective& collective = *call_.operation.collective;
    const auto is_wide = [&](Parameter of_send, Parameter of_receive) {
      return call_.large_count ||
             (code() != nullptr && contains(code()->wide, side == Side::send ? of_send : of_receive));
    };
    description.counts =
        numbers("array of counts", &Block::count, is_wide(Parameter::sendcounts, Parameter::recvcounts));
    if (collective.has_displacements()) {
      description.displacements =
          numbers("array of displacements", &Block::displacement,
                  is_wide(Parameter::sdispls, Parameter::rdispls) || collective.has_wide_displacements());
    }
    if (collective.has_type_lists())
      description.types = list_of<MPI_Datatype>(planned.listed, "array of types", handle);
    return description;
  }

  // The buffer's address goes into its type, which keeps its extent.
  void move_to_bottom(Description& description) {
    const int length = 1;
    const auto address = reinterpret_cast<MPI_Aint>(std::exchange(description.buffer, nullptr));
    MPI_Aint lb = 0;
    MPI_Aint extent = 0;
    MPI_Datatype moved = MPI_DATATYPE_NULL;
    MPI_Type_get_extent(description.type, &lb, &extent);
    MPI_Type_create_hindexed(1, &length, &address, description.type, &moved);
    MPI_Type_create_resized(moved, address + lb, extent, &description.type);
    MPI_Type_free(&moved);
    MPI_Type_commit(&description.type);
    absolute_types_.push_back(description.type);
  }

  template <class T, class Field>
  const T* list_of(const std::vector<Block>& blocks, const char* name, Field field) {
    const std::size_t bytes = sizeof(T[1]) * blocks.size();
    std::byte* memory = allocate(bytes, BufferUse::list, name);
    auto* list = reinterpret_cast<T*>(memory);
    std::transform(blocks.begin(), blocks.end(), list,
                   [&](const Block& block) { return static_cast<T>(field(block)); });
    lists_.push_back({name, memory, sizeof(T[1]), {memory, memory + bytes}});
    host_.seal(memory);
    return list;
  }

  std::byte* allocate(std::size_t bytes, BufferUse use, const char* name) {
    return memory_.emplace_back(host_.allocate(bytes, use, name));
  }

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

// Put, get and the atomic calls. Each takes effect at once, except that with send=sync a store lands as late as it may.

#include "worker/simgrid/flow_recorder.hpp"
#include "worker/simgrid/repairs/repairs.hpp"
#include "worker/simgrid/repairs/window.hpp"
#include "worker/simgrid/transfers.hpp"

namespace collcheck::sim::repaired {

using Bytes = std::vector<std::byte>;

Bytes checked_pack(const Elements& from, bool is_remote) {
  watch::checked_memory().check_elements(from.origin, *from.map, from.bytes(),
                                         {false, "reads", running, running->site, nullptr, is_remote});
  Bytes packed(static_cast<std::size_t>(from.bytes()));
  from.map->pack(from.origin, packed.data(), from.bytes());
  return packed;
}

std::byte* writable(const Elements& to, const Bytes& packed, bool is_remote) {
  watch::checked_memory().check_elements(to.origin, *to.map, std::ssize(packed),
                                         {true, "writes", running, running->site, nullptr, is_remote});
  return const_cast<std::byte*>(to.origin);
}

// The op works on arrays of the predefined type that both sides are built from.
Bytes combine(const Bytes& operand, const Elements& present, MPI_Datatype element, MPI_Op op) {
  if (op == MPI_REPLACE || operand.empty()) return operand;
  const TypeMap& map = map_of(element);
  const int count = static_cast<int>(std::ssize(operand) / map.size());
  Bytes in(static_cast<std::size_t>(count * map.extent()));
  Bytes in_out(in.size());
  map.unpack(operand.data(), in.data(), std::ssize(operand));
  map.unpack(checked_pack(present, true).data(), in_out.data(), std::ssize(operand));
  checked_apply(op, in.data(), in_out.data(), &count, element);
  Bytes combined(operand.size());
  map.pack(in_out.data(), combined.data(), std::ssize(combined));
  return combined;
}

// One call's access to a target. It does nothing if that is MPI_PROC_NULL.
class RemoteAccess {
 public:
  RemoteAccess(int target, MPI_Aint displacement, int count, MPI_Datatype type, MPI_Win handle, MPI_Request* request)
      : window_(window_of(handle)),
        remote_(checked_elements(nullptr, count, type)),
        use_{.window = value_of(handle), .target = target} {
    watch::check_peer(target, window_.comm->size());
    if (request != nullptr) use_.request = value_of(*request = finished_request());
    if (is_void()) return;
    check_epoch(request != nullptr);
    const Exposed& part = window_.exposed(target);
    remote_.origin = part.base + displacement * part.unit;
    check_inside(part, displacement);
    // Reading one place again and again is no progress.
    if (std::exchange(window_.latest_address, remote_.origin) != remote_.origin) note_progress();
  }

  [[nodiscard]] bool is_void() const { return use_.target == MPI_PROC_NULL; }
  [[nodiscard]] const Elements& remote() const { return remote_; }

  Bytes take_operand(const Elements& origin) {
    check_arrival(*origin.map, origin.bytes(), remote_);
    Bytes packed = checked_pack(origin, false);
    borrow(origin, false);
    return packed;
  }

  void give_result(const Elements& result) {
    check_arrival(*remote_.map, remote_.bytes(), result);
    check_apart(*running, {&result, 1});
    const Bytes packed = checked_pack(remote_, true);
    if (flow::is_on)
      flow::moves(Move::Type::copy, remote_.origin, *remote_.map, result.origin, *result.map, remote_.bytes());
    result.map->unpack(packed.data(), writable(result, packed, false), std::ssize(packed));
    borrow(result, true);
  }

  void store(Bytes packed, bool may_be_late, MPI_Datatype element = MPI_BYTE, MPI_Op op = MPI_REPLACE) {
    check_apart(*running, {&remote_, 1});
    std::byte* address = writable(remote_, packed, true);
    note_progress();
    // The code may free the type before then.
    auto land = [=, map = *remote_.map, count = remote_.count, operand = std::move(packed)] {
      // The flow of the data has been noted as one move.
      const bool was_on = std::exchange(flow::is_on, false);
      const Bytes combined = combine(operand, {address, &map, count}, element, op);
      flow::is_on = was_on;
      map.unpack(combined.data(), address, std::ssize(combined));
    };
    may_be_late && world->c.send == SendMode::sync ? window_.late_stores.push_back({use_.target, std::move(land)})
                                                   : land();
  }

  // A rank's atomic calls take effect in their order.
  void catch_up() { window_.land_stores(use_.target); }

  // Until the call is complete at the target. Under a lock, only a put is sure not to be so before a flush.
  void occupy_target(bool writes, MPI_Op atomic_op = MPI_OP_NULL) {
    require(!writes || window_.locks.contains(use_.target) || !window_.exposed(use_.target).expects_no_put,
            "for a target that has asserted MPI_MODE_NOPUT");
    const Use use{writes, 0, use_.window, use_.target, true, value_of(atomic_op), window_.locks.contains(use_.target)};
    Rank& owner = *window_.exposed(use_.target).rank;
    owner.loans.check(*running, {&remote_, 1}, use);
    if (!use.is_passive || (writes && atomic_op == MPI_OP_NULL)) owner.loans.lend(*running, {&remote_, 1}, use);
  }

 private:
  void check_epoch(bool has_request) {
    if (window_.locks.contains(use_.target)) return;
    require(!has_request, "without a lock of the target");
    if (window_.targets) {
      require(std::count(window_.targets->begin(), window_.targets->end(), use_.target) > 0,
              "with a target outside the group of MPI_Win_start");
      return;
    }
    require(window_.is_fenced, "outside an access epoch");
    window_.has_fenced_calls = true;
  }

  void check_inside(const Exposed& part, MPI_Aint displacement) const {
    const ByteRange span = remote_.span();
    if (span.size() == 0) return;
    if (window_.flavour == MPI_WIN_FLAVOR_DYNAMIC) {
      const auto is_attached = [&](std::int64_t address) {
        const auto holds = [&](ByteRange range) { return range.low <= address && address < range.high; };
        return std::ranges::any_of(part.attached, holds);
      };
      return require(is_attached(span.low) && is_attached(span.high - 1),
                     "for memory that the target has not attached");
    }
    require(displacement >= 0, "with a negative displacement");
    const auto base = reinterpret_cast<std::int64_t>(part.base);
    if (span.low < base || span.high > base + part.size)
      refuse_call(
          fmt::format("for bytes {} to {} of a window of {}", span.low - base, span.high - base - 1, part.size));
  }

  void borrow(const Elements& own, bool writes) {
    use_.writes = writes;
    running->loans.check(*running, {&own, 1}, use_);
    running->loans.lend(*running, {&own, 1}, use_);
  }

  Window& window_;
  Elements remote_;
  Use use_;
};

int Rput(const void* buffer, int count, MPI_Datatype type, int target, MPI_Aint displacement, int target_count,
         MPI_Datatype target_type, MPI_Win window, MPI_Request* request) {
  const Elements origin = checked_elements(buffer, count, type);
  RemoteAccess access(target, displacement, target_count, target_type, window, request);
  if (access.is_void()) return MPI_SUCCESS;
  access.occupy_target(true);
  Bytes operand = access.take_operand(origin);
  if (flow::is_on)
    flow::moves(Move::Type::copy, origin.origin, *origin.map, access.remote().origin, *access.remote().map,
                origin.bytes());
  access.store(std::move(operand), true);
  return MPI_SUCCESS;
}

int Rget(void* buffer, int count, MPI_Datatype type, int target, MPI_Aint displacement, int target_count,
         MPI_Datatype target_type, MPI_Win window, MPI_Request* request) {
  const Elements result = checked_elements(buffer, count, type);
  RemoteAccess access(target, displacement, target_count, target_type, window, request);
  if (access.is_void()) return MPI_SUCCESS;
  access.occupy_target(false);
  access.give_result(result);
  return MPI_SUCCESS;
}

// `result` is null for a plain accumulation.
int update(const void* buffer, int count, MPI_Datatype type, const Elements* result, RemoteAccess access,
           MPI_Datatype target_type, MPI_Op op) {
  MPI_Datatype element = record_of(target_type).element;
  require(watch::predefined_name(op) != nullptr, "with an op that is not predefined");
  require(element != nullptr, "with a datatype that is built from several predefined ones");
  if (op != MPI_REPLACE && op != MPI_NO_OP) watch::check_op_on_type(op, element);
  if (access.is_void()) return MPI_SUCCESS;
  access.occupy_target(op != MPI_NO_OP, op);
  if (result != nullptr) access.catch_up();
  const Bytes operand = op == MPI_NO_OP ? Bytes() : access.take_operand(checked_elements(buffer, count, type));
  if (result != nullptr) access.give_result(*result);
  if (op == MPI_NO_OP) return MPI_SUCCESS;
  if (const Elements& remote = access.remote(); flow::is_on)
    flow::moves(op == MPI_REPLACE ? Move::Type::copy : Move::Type::reduce, buffer, map_of(type), remote.origin,
                *remote.map, std::ssize(operand));
  access.store(operand, result == nullptr, element, op);
  return MPI_SUCCESS;
}

int Raccumulate(const void* buffer, int count, MPI_Datatype type, int target, MPI_Aint displacement, int target_count,
                MPI_Datatype target_type, MPI_Op op, MPI_Win window, MPI_Request* request) {
  require(op != MPI_NO_OP, "with MPI_NO_OP");
  return update(buffer, count, type, nullptr, {target, displacement, target_count, target_type, window, request},
                target_type, op);
}

int Rget_accumulate(const void* buffer, int count, MPI_Datatype type, void* result_buffer, int result_count,
                    MPI_Datatype result_type, int target, MPI_Aint displacement, int target_count,
                    MPI_Datatype target_type, MPI_Op op, MPI_Win window, MPI_Request* request) {
  const Elements result = checked_elements(result_buffer, result_count, result_type);
  return update(buffer, count, type, &result, {target, displacement, target_count, target_type, window, request},
                target_type, op);
}

// The form of such a call that makes no request.
template <auto Function, class... Args>
int without_request(Args... args) {
  return Function(args..., nullptr);
}

decltype(&PMPI_Put) Put = &without_request<&Rput>;
decltype(&PMPI_Get) Get = &without_request<&Rget>;
decltype(&PMPI_Accumulate) Accumulate = &without_request<&Raccumulate>;
decltype(&PMPI_Get_accumulate) Get_accumulate = &without_request<&Rget_accumulate>;

int Fetch_and_op(const void* buffer, void* result, MPI_Datatype type, int target, MPI_Aint displacement, MPI_Op op,
                 MPI_Win window) {
  require(record_of(type).is_plain, "with a derived datatype");
  return Get_accumulate(buffer, 1, type, result, 1, type, target, displacement, 1, type, op, window);
}

int Compare_and_swap(const void* buffer, const void* expected, void* result, MPI_Datatype type, int target,
                     MPI_Aint displacement, MPI_Win window) {
  const TypeRecord& record = record_of(type);
  const Scalar* scalar = record.is_plain ? record_of(record.element).scalar : nullptr;
  require(
      record.is_plain && (scalar == nullptr || (scalar->fields.size() == 1 && scalar->group != TypeGroup::floating)),
      "with a datatype that is no integer, logical or byte");
  RemoteAccess access(target, displacement, 1, type, window, nullptr);
  if (access.is_void()) return MPI_SUCCESS;
  access.occupy_target(true, MPI_REPLACE);
  access.catch_up();
  Bytes operand = access.take_operand(checked_elements(buffer, 1, type));
  const bool swaps = checked_pack(checked_elements(expected, 1, type), false) == checked_pack(access.remote(), true);
  access.give_result(checked_elements(result, 1, type));
  if (swaps) access.store(std::move(operand), false);
  return MPI_SUCCESS;
}

}  // namespace collcheck::sim::repaired

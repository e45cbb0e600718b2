// The parts of SimGrid that it exports but whose headers it does not install. Only the declarations matter: they make
// the linker find the functions, and fail if a signature has changed. Virtual functions are declared as plain ones.
#pragma once

#include <mpi.h>

#include <simgrid/forward.h>
#include <xbt/Extendable.hpp>

#include <string>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming): SimGrid's names
namespace simgrid::kernel::actor {

class ActorImpl {
 public:
  static ActorImpl* self();
  void yield();
  void simcall_handle(int times_considered);
  void cleanup_from_self();
};

class ActorIDTrait {
 public:
  static unsigned long maxpid_;
};

}  // namespace simgrid::kernel::actor

namespace simgrid::kernel {

class EngineImpl {
 public:
  void add_actor_to_run_list_no_check(actor::ActorImpl* actor);
};

}  // namespace simgrid::kernel

namespace simgrid::kernel::context {

class Context {
 public:
  void stop();
};

}  // namespace simgrid::kernel::context

namespace simgrid::smpi {

class ActorExt {
 public:
  static xbt::Extension<s4u::Actor, ActorExt> EXTENSION_ID;
  [[nodiscard]] MPI_Comm comm_world() const;
  [[nodiscard]] bool replaying() const;
  void set_replaying(bool value);
};

class Comm {
 public:
  [[nodiscard]] int rank() const;
  [[nodiscard]] int size() const;
  [[nodiscard]] int id() const;
  MPI_Group group();
  void ref();
  static void unref(MPI_Comm comm);
  void init_smp();
  void cleanup_smp();
  int dup(MPI_Comm* made);
  MPI_Comm split(int color, int key);
  unsigned get_sent_messages_count(int source, int destination, int tag);
  void increment_sent_messages_count(int source, int destination, int tag);
  unsigned get_received_messages_count(int source, int destination, int tag);
  void increment_received_messages_count(int source, int destination, int tag);
};

class Win {
 public:
  [[nodiscard]] MPI_Comm comm() const;
  int put(const void* from, int count, MPI_Datatype type, int target, MPI_Aint displacement, int target_count,
          MPI_Datatype target_type, MPI_Request* request);
};

class Op {
 public:
  void apply(const void* in, void* in_out, const int* count, MPI_Datatype type) const;
  void ref();
  static void unref(MPI_Op* op);
};

#define COLLCHECK_TYPE_METHODS                                 \
 public:                                                       \
  int clone(MPI_Datatype* made);                               \
  void serialize(const void* spread, void* packed, int count); \
  void unserialize(const void* packed, void* spread, int count, MPI_Op op);

class Datatype {
  COLLCHECK_TYPE_METHODS
  void ref();
  static void unref(MPI_Datatype type);
  static int copy(const void* from, int from_count, MPI_Datatype from_type, void* to, int to_count,
                  MPI_Datatype to_type);
  static int create_contiguous(int count, MPI_Datatype old, MPI_Aint lb, MPI_Datatype* made);
  static int create_vector(int count, int length, int stride, MPI_Datatype old, MPI_Datatype* made);
  static int create_hvector(int count, int length, MPI_Aint stride, MPI_Datatype old, MPI_Datatype* made);
  static int create_indexed(int count, const int* lengths, const int* indices, MPI_Datatype old, MPI_Datatype* made);
  static int create_hindexed(int count, const int* lengths, const MPI_Aint* offsets, MPI_Datatype old,
                             MPI_Datatype* made);
  static int create_struct(int count, const int* lengths, const MPI_Aint* offsets, const MPI_Datatype* olds,
                           MPI_Datatype* made);
  static int create_resized(MPI_Datatype old, MPI_Aint lb, MPI_Aint extent, MPI_Datatype* made);
};
class Type_Contiguous {
  COLLCHECK_TYPE_METHODS
};
class Type_Hvector {
  COLLCHECK_TYPE_METHODS
};
class Type_Vector {
  COLLCHECK_TYPE_METHODS
};
class Type_Hindexed {
  COLLCHECK_TYPE_METHODS
};
class Type_Indexed {
  COLLCHECK_TYPE_METHODS
};
class Type_Struct {
  COLLCHECK_TYPE_METHODS
};
#undef COLLCHECK_TYPE_METHODS

class Request {
 public:
  using Send = void(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm);
  using MakeSend = MPI_Request(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm);
  using MakeReceive = MPI_Request(void* buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm);
  static Send send, ssend, bsend;
  static MakeSend isend, issend, ibsend, send_init, isend_init, ssend_init;
  static MakeReceive irecv, recv_init, irecv_init;
  static int recv(void* buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Status* status);
  static void sendrecv(const void* send_buffer, int send_count, MPI_Datatype send_type, int to, int send_tag,
                       void* receive_buffer, int receive_count, MPI_Datatype receive_type, int from, int receive_tag,
                       MPI_Comm comm, MPI_Status* status);
  static void startall(int count, MPI_Request* requests);
  static int wait(MPI_Request* request, MPI_Status* status);
  static int waitall(int count, MPI_Request* requests, MPI_Status* statuses);
  static int waitany(int count, MPI_Request* requests, MPI_Status* status);
  static int test(MPI_Request* request, MPI_Status* status, int* flag);
  static void probe(int from, int tag, MPI_Comm comm, MPI_Status* status);
  static void iprobe(int from, int tag, MPI_Comm comm, int* flag, MPI_Status* status);
  static void finish_wait(MPI_Request* request, MPI_Status* status);
  static int finish_nbc_requests(MPI_Request* request, int test);
  static void unref(MPI_Request* request);
  static bool match_types(MPI_Datatype sent, MPI_Datatype received);
  static bool match_recv(void* receive, void* send, kernel::activity::CommImpl* activity);
  void ref();
  void start();
  void cancel();
  void start_nbc_requests(std::vector<MPI_Request> parts);
};

struct s_mpi_coll_description_t {
  std::string name;
  std::string description;
  void* coll;
};

namespace colls {
std::vector<s_mpi_coll_description_t>* get_smpi_coll_descriptions(const std::string& collective);
void set_collectives();
int ibcast(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm, MPI_Request* request, int external);
extern void (*smpi_coll_cleanup_callback)();
}  // namespace colls

}  // namespace simgrid::smpi
// NOLINTEND(readability-identifier-naming)

namespace collcheck::sim {

namespace smpi = simgrid::smpi;

// C++ cannot take the address of a constructor or a destructor, so these go by their symbols.
void construct_request(MPI_Request self, const void* buffer, int count, MPI_Datatype type, aid_t from, aid_t to,
                       int tag, MPI_Comm comm, unsigned flags,
                       MPI_Op op) __asm__("_ZN7simgrid4smpi7RequestC1EPKviPNS0_8DatatypeElliPNS0_4CommEjPNS0_2OpE");
void destroy_datatype(MPI_Datatype self) __asm__("_ZN7simgrid4smpi8DatatypeD2Ev");
void delete_datatype(MPI_Datatype self) __asm__("_ZN7simgrid4smpi8DatatypeD0Ev");

extern "C" void raw_swapcontext(void** saved_pointer, void* next_pointer);

namespace request_flag {
constexpr unsigned persistent = 0x1;
constexpr unsigned send = 0x4;
constexpr unsigned receive = 0x8;
constexpr unsigned probe = 0x10;
constexpr unsigned one_sided = 0x200;
}  // namespace request_flag

constexpr int derived_type_flag = 0x800;

}  // namespace collcheck::sim

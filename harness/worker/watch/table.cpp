// The MPI functions that are watched.
#include <fmt/core.h>

#include "common/basics/text.hpp"
#include "worker/watch/argument_rules.hpp"
#include "worker/watch/rules.hpp"

namespace collcheck::watch {
namespace {

int constructor_rule(MpiCall& call) {
  const int code = call.carry_out();
  if (code != MPI_SUCCESS) return code;
  const std::uintptr_t made = value_of(*call.get<MPI_Datatype*>(call.last()));
  rank().constructed.insert(made);
  if (call.row.name != "MPI_Type_dup" || rank().uncommitted.contains(value_of(call.get<MPI_Datatype>(0))))
    rank().uncommitted.insert(made);
  return code;
}

int struct_rule(MpiCall& call) {
  for (MPI_Datatype member : checked_list(call.get<const MPI_Datatype*>(3), call.count(0))) check_type(member);
  return constructor_rule(call);
}

int commit_rule(MpiCall& call) {
  MPI_Datatype type = checked_list(call.get<const MPI_Datatype*>(0), 1).front();
  check_type(type);
  rank().uncommitted.erase(value_of(type));
  return call.carry_out();
}

// The derived members are the caller's to free.
int contents_rule(MpiCall& call) {
  const std::span members(call.get<MPI_Datatype*>(call.last()),
                          static_cast<std::size_t>(std::max<std::int64_t>(0, call.count(3))));
  std::fill_n(checked_list(members.data(), std::ssize(members)).begin(), members.size(), MPI_DATATYPE_NULL);
  const int code = call.carry_out();
  for (MPI_Datatype member : members) {
    if (member != MPI_DATATYPE_NULL && !library().facts_of_type(member).is_predefined)
      note_made({Sort::datatype, value_of(member)});
  }
  return code;
}

// The positions are those of the data's buffer, which its count and type follow, and of the packed buffer, which its
// size follows.
template <std::size_t Data, std::size_t Packed, std::size_t Position>
int packing_rule(MpiCall& call) {
  const Elements data =
      checked_elements(call.get<const void*>(Data), call.count(Data + 1), call.get<MPI_Datatype>(Data + 2));
  const std::int64_t start =
      call.row.is_large ? checked_result(call.get<std::int64_t*>(Position)) : checked_result(call.get<int*>(Position));
  if (const std::int64_t room = call.count(Packed + 1); start < 0 || data.bytes() > room - start)
    refuse_call(fmt::format("for {} bytes at position {} of a buffer of {}", data.bytes(), start, room));
  Elements stretch = checked_elements(call.get<const void*>(Packed), data.bytes(), MPI_PACKED);
  stretch.origin += start;
  check_buffers({Data == 0 ? &data : &stretch, 1}, {Data == 0 ? &stretch : &data, 1});
  return call.carry_out();
}

int count_rule(MpiCall& call) {
  require(call.get<MPI_Status*>(0) != MPI_STATUS_IGNORE, "with MPI_STATUS_IGNORE");
  checked_list(call.get<const MPI_Status*>(0), 1);
  return call.carry_out();
}

int idup_rule(MpiCall& call) {
  const int code = call.carry_out();
  if (code == MPI_SUCCESS)
    call.pending = {.is_collective = true, .duplicate = value_of(*call.get<MPI_Comm*>(call.last() - 1))};
  return code;
}

int split_rule(MpiCall& call) {
  require(call.get<int>(1) >= 0 || call.get<int>(1) == MPI_UNDEFINED, "with a negative colour");
  return call.carry_out();
}

// Not every library looks.
int subgroup_rule(MpiCall& call) {
  int size = 0;
  PMPI_Group_size(call.get<MPI_Group>(0), &size);
  std::set<int> seen;
  for (const int member : checked_list(call.get<const int*>(2), call.get<int>(1)))
    require(member >= 0 && member < size && seen.insert(member).second,
            "with a rank that is listed twice, or is not in the group");
  return call.carry_out();
}

int grid_rule(MpiCall& call) {
  const std::span sizes = checked_list(call.get<const int*>(2), call.get<int>(1));
  Terms terms{.others = {sizes.begin(), sizes.end()}};
  for (const int wraps : checked_list(call.get<const int*>(3), call.get<int>(1)))
    terms.others.push_back(static_cast<int>(wraps != 0));
  agree(library().facts_of_comm(call.get<MPI_Comm>(0)), std::move(terms));
  return call.carry_out();
}

// An attribute may be all that points to a block.
int set_attribute_rule(MpiCall& call) {
  rank().attribute_values.push_back(call.get<const void*>(2));
  rank().has_type_attributes |= call.row.parameters.front() == 'T';
  return call.carry_out();
}

// It is complete at the origin with its window's next synchronisation, which only the simulator follows.
int origin_rule(MpiCall& call) {
  const Elements origin = checked_elements(call.get<const void*>(0), call.count(1), call.get<MPI_Datatype>(2));
  if (call.get<int>(3) != MPI_PROC_NULL) check_transfer(origin, call.row.name.find("et") != std::string::npos);
  return call.carry_out();
}

// A library may start and end MPI in its own set-up and clean-up. Here that has been done for it.
int init_rule(MpiCall& call) {
  require(rank().is_starting_or_ending, "a second time");
  if (call.row.name == "MPI_Init_thread") checked_result(call.get<int*>(3)) = call.get<int>(2);
  return MPI_SUCCESS;
}

int finalize_rule(MpiCall& /*call*/) {
  require(rank().is_starting_or_ending, "while its caller still uses MPI");
  return MPI_SUCCESS;
}

// A row's name lists the functions that are alike, without MPI_.
std::vector<Row> rows_of_alike() {
  // clang-format off
  return {
      // Messages.
      {"Send Ssend Rsend", ".....C", communicates, send_rule},
      {"Bsend", ".....C", communicates, buffered_send_rule},
      {"Recv", ".....Cs", communicates, receive_rule},
      {"Isend Issend Irsend", ".....Cr", communicates, send_rule},
      {"Ibsend", ".....Cr", communicates, buffered_send_rule},
      {"Irecv", ".....Cr", communicates, receive_rule},
      {"Send_init Ssend_init Rsend_init Bsend_init", ".....Cr", communicates | persists, send_rule},
      {"Recv_init", ".....Cr", communicates | persists, receive_rule},
      {"Sendrecv", "..........Cs", communicates, sendrecv_rule},
      {"Sendrecv_replace", ".......Cs", communicates, replace_rule},
      {"Probe", "..Cs", communicates, probe_rule},
      {"Iprobe", "..C=s", communicates, probe_rule},
      {"Mprobe", "..Cms", communicates, probe_rule},
      {"Improbe", "..C=ms", communicates, probe_rule},
      {"Mrecv", "....s", completes, matched_receive_rule},
      {"Imrecv", "....r", local, matched_receive_rule},
      {"Buffer_attach", "..", local, attach_rule},
      {"Buffer_detach", "8=", releases, detach_rule},
      {"Isendrecv", "..T....T..Cr", communicates},
      {"Isendrecv_replace", "..T....Cr", communicates},
      {"Psend_init Precv_init", "...T..CIr", communicates | persists},
      
      // Requests.
      {"Start", ".", communicates, start_rule},
      {"Startall", "..", communicates, startall_rule},
      {"Wait", "ls", completes, completion_rule},
      {"Waitall", ".lS", completes, completion_rule},
      {"Waitany", ".lxs", completes, completion_rule},
      {"Waitsome Testsome", ".lnXS", completes, completion_rule},
      {"Test", "lfs", completes, completion_rule},
      {"Testall", ".lfS", completes, completion_rule},
      {"Testany", ".lxfs", completes, completion_rule},
      {"Request_get_status", ".=s", may_fail, get_status_rule},
      {"Cancel", ".", releases | may_fail, cancel_rule},
      {"Request_free", ".", releases | may_fail, request_free_rule},
      {"Grequest_start", "....r", local, generalized_rule},
      {"Grequest_complete", ".", may_fail},
      
      // Ops and datatypes.
      {"Reduce_local", "....O", local, reduce_local_rule},
      {"Op_create", "..o"},
      {"Op_free", "o", frees},
      {"Op_commutative", "O="},
      {"Type_contiguous", ".Tt", local, constructor_rule},
      {"Type_vector Type_create_hvector Type_hvector Type_indexed Type_create_hindexed Type_hindexed", "...Tt", local, constructor_rule},
      {"Type_create_indexed_block Type_create_hindexed_block", "...Tt", local, constructor_rule},
      {"Type_create_struct Type_struct", "....t", local, struct_rule},
      {"Type_create_resized", "T..t", local, constructor_rule},
      {"Type_create_subarray", ".....Tt", local, constructor_rule},
      {"Type_create_darray", "........Tt", local, constructor_rule},
      {"Type_dup", "Tt", may_fail, constructor_rule},
      {"Type_commit", ".", local, commit_rule},
      {"Type_free", "t", frees | may_fail},
      {"Type_get_envelope", "T===="},
      {"Type_get_contents", "T......", local, contents_rule},
      {"Type_size", "T="},
      {"Type_size_x", "T8"},
      {"Type_get_extent Type_get_extent_x Type_get_true_extent Type_get_true_extent_x", "T88"},
      {"Type_match_size", "..."},
      {"Get_count Get_elements", ".T=", local, count_rule},
      {"Get_elements_x", ".T8", local, count_rule},
      {"Status_set_elements Status_set_elements_x", ".T."},
      {"Get_address", ".8"},
      {"Pack_size", ".TC="},
      {"Pack", "......C", local, packing_rule<0, 3, 5>},
      {"Unpack", "......C", local, packing_rule<3, 0, 2>},
      
      // Communicators, groups and topologies.
      {"Comm_rank Comm_size Comm_test_inter Comm_remote_size Topo_test Cartdim_get", "C="},
      {"Comm_compare", "CC="},
      {"Comm_dup", "Cc", builds | may_fail},
      {"Comm_dup_with_info", "CIc", builds | may_fail},
      {"Comm_idup", "Ccr", builds | may_fail, idup_rule},
      {"Comm_idup_with_info", "CIcr", builds | may_fail, idup_rule},
      {"Comm_split", "C..c", builds, split_rule},
      {"Comm_split_type", "C..Ic", builds},
      {"Comm_create", "CGc", builds},
      {"Comm_create_group", "CG.c", communicates},
      {"Intercomm_create", "C.C..c", builds},
      {"Intercomm_merge", "C.c", builds},
      {"Comm_free Comm_disconnect", "c", frees | may_fail},
      {"Comm_get_parent", "."},
      {"Comm_c2f", "C", releases | may_fail},
      {"Comm_group Comm_remote_group", "Cg"},
      {"Group_size Group_rank", "G="},
      {"Group_compare", "GG="},
      {"Group_translate_ranks", "G..G."},
      {"Group_incl Group_excl", "G..g", local, subgroup_rule},
      {"Group_range_incl Group_range_excl", "G..g"},
      {"Group_union Group_intersection Group_difference", "GGg"},
      {"Group_free", "g", frees},
      {"Cart_create", "C....c", communicates, grid_rule},
      {"Cart_sub", "C.c", builds},
      {"Cart_map", "C...="},
      {"Cart_shift", "C..=="},
      {"Cart_get", "C...."},
      {"Cart_coords", "C..."},
      {"Cart_rank", "C.="},
      {"Dims_create", "..."},
      {"Graph_create", "C....c", builds},
      {"Dist_graph_create", "C.....I.c", builds},
      {"Dist_graph_create_adjacent", "C......I.c", builds},
      
      // What is attached to objects.
      {"Comm_create_keyval Type_create_keyval Win_create_keyval Keyval_create", "..k."},
      {"Comm_free_keyval Type_free_keyval Win_free_keyval Keyval_free", "k", frees},
      {"Comm_set_attr Attr_put", "C..", local, set_attribute_rule},
      {"Type_set_attr", "T..", local, set_attribute_rule},
      {"Win_set_attr", "W..", local, set_attribute_rule},
      {"Comm_get_attr Attr_get", "C..="},
      {"Type_get_attr", "T..="},
      {"Win_get_attr", "W..="},
      {"Comm_delete_attr Attr_delete", "C.", releases},
      {"Type_delete_attr", "T.", releases},
      {"Win_delete_attr", "W.", releases},
      {"Comm_set_name", "C."},
      {"Type_set_name", "T."},
      {"Win_set_name", "W."},
      {"Comm_get_name", "C.="},
      {"Type_get_name", "T.="},
      {"Win_get_name", "W.="},
      {"Comm_create_errhandler Win_create_errhandler Errhandler_create", ".e"},
      {"Comm_set_errhandler Errhandler_set", "CE"},
      {"Win_set_errhandler", "WE"},
      {"Comm_get_errhandler Errhandler_get", "Ce"},
      {"Win_get_errhandler", "We"},
      {"Comm_call_errhandler", "C.", may_fail},
      {"Win_call_errhandler", "W.", may_fail},
      {"Errhandler_free", "e", frees},
      {"Info_create", "i"},
      {"Info_dup", "Ii"},
      {"Info_set Info_get_nthkey", "I.."},
      {"Info_delete", "I.", releases},
      {"Info_get", "I...="},
      {"Info_get_valuelen", "I.=="},
      {"Info_get_nkeys", "I="},
      {"Info_free", "i", frees},
      {"Comm_set_info", "CI"},
      {"Win_set_info", "WI"},
      {"Comm_get_info", "Ci"},
      {"Win_get_info", "Wi"},
      
      // Windows.
      {"Win_create", "...ICw", builds},
      {"Win_create_dynamic", "ICw", builds},
      {"Win_allocate Win_allocate_shared", "..IC8w", builds},
      {"Win_attach", "W.."},
      {"Win_detach", "W.", releases},
      {"Win_shared_query", "W.8=8"},
      {"Win_get_group", "Wg"},
      {"Win_free", "w", frees},
      {"Win_fence Win_lock_all Win_flush Win_flush_local", ".W"},
      {"Win_post Win_start", "G.W"},
      {"Win_complete Win_wait Win_flush_all Win_flush_local_all Win_sync", "W"},
      {"Win_test", "W="},
      {"Win_lock", "...W"},
      {"Win_unlock", ".W", releases},
      {"Win_unlock_all", "W", releases},
      {"Put Get", "......TW", communicates, origin_rule},
      {"Rput Rget", "......TWr", communicates, origin_rule},
      {"Accumulate", "......TOW", communicates, origin_rule},
      {"Raccumulate", "......TOWr", communicates, origin_rule},
      {"Get_accumulate", ".....T...TOW"},
      {"Rget_accumulate", ".....T...TOWr"},
      {"Fetch_and_op", "..T..OW"},
      {"Compare_and_swap", "...T..W"},
      
      // The environment.
      {"Init Init_thread", "", releases, init_rule},
      {"Finalize", "", releases, finalize_rule},
      {"Add_error_class Is_thread_main", "="},
      {"Add_error_code Error_class", ".="},
      {"Add_error_string", ".."},
      {"Error_string", "..=", releases},
      {"Pcontrol Win_c2f Errhandler_c2f", ".", releases | may_fail},
      {"File_open", "C..I.", may_fail},
  };
  // clang-format on
}

}  // namespace

std::vector<Row> watched_functions() {
  std::vector<Row> rows;
  for (Row row : rows_of_alike()) {
    for (const std::string& name : split_words(std::string(row.name))) {
      row.name = "MPI_" + name;
      rows.push_back(row);
    }
  }
  for (const Collective& collective : collectives) {
    const std::string blocking = std::string(collective.parameters.length - 1, '.') + "C";
    for (const auto& [form, more] :
         {std::pair(Form::blocking, ""), {Form::nonblocking, "r"}, {Form::persistent, "Ir"}}) {
      const Operation operation{&collective, form};
      rows.push_back({operation.mpi_name(), blocking + more,
                      communicates | (form == Form::persistent ? persists : local), collective_rule, operation});
      // Open MPI 4 has these as an extension.
      if (form == Form::persistent) rows.emplace_back(Row(rows.back())).name.insert(3, "X");
    }
  }
  // A large-count function has the same parameters, but for two that describe types. Its results may be wider.
  for (const Row& row : std::vector(rows)) {
    if (row.name.starts_with("MPI_Type_get_envelope") || row.rule == contents_rule) continue;
    Row& large = rows.emplace_back(row);
    large.name += "_c";
    large.is_large = true;
  }
  return rows;
}

}  // namespace collcheck::watch

// The bundled algorithms. COLLECTIVE_ALGORITHM is defined in COLLECTIVE/ALGORITHM.c, and has the signature of the MPI
// collective.
//
// In the costs that the files state, p is the number of ranks and n the bytes that one rank contributes or gets.
#pragma once

#include <mpi.h>

typedef int BarrierAlgorithm(MPI_Comm comm);
BarrierAlgorithm barrier_dissemination;

typedef int BcastAlgorithm(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm);
BcastAlgorithm bcast_binomial, bcast_two_level, bcast_tuned;

typedef int RootedAlgorithm(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount,
                            MPI_Datatype recvtype, int root, MPI_Comm comm);
RootedAlgorithm gather_linear, gather_binomial, gather_tuned;
RootedAlgorithm scatter_linear, scatter_two_level_direct, scatter_two_level_binomial, scatter_tuned;

int gatherv_linear(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, const int* recvcounts,
                   const int* displs, MPI_Datatype recvtype, int root, MPI_Comm comm);
int scatterv_linear(const void* sendbuf, const int* sendcounts, const int* displs, MPI_Datatype sendtype, void* recvbuf,
                    int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm);

typedef int ExchangeAlgorithm(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount,
                              MPI_Datatype recvtype, MPI_Comm comm);
ExchangeAlgorithm allgather_ring, allgather_bruck, allgather_tuned;
ExchangeAlgorithm alltoall_linear, alltoall_pairwise, alltoall_tuned;

typedef int AllgathervAlgorithm(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                                const int* recvcounts, const int* displs, MPI_Datatype recvtype, MPI_Comm comm);
AllgathervAlgorithm allgatherv_ring, allgatherv_gather_bcast, allgatherv_tuned;

int alltoallv_pairwise(const void* sendbuf, const int* sendcounts, const int* sdispls, MPI_Datatype sendtype,
                       void* recvbuf, const int* recvcounts, const int* rdispls, MPI_Datatype recvtype, MPI_Comm comm);
int alltoallw_pairwise(const void* sendbuf, const int* sendcounts, const int* sdispls, const MPI_Datatype* sendtypes,
                       void* recvbuf, const int* recvcounts, const int* rdispls, const MPI_Datatype* recvtypes,
                       MPI_Comm comm);

typedef int ReduceAlgorithm(const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op, int root,
                            MPI_Comm comm);
ReduceAlgorithm reduce_basic_linear, reduce_chain, reduce_pipeline, reduce_binary, reduce_binomial;
ReduceAlgorithm reduce_in_order_binary, reduce_two_level, reduce_tuned;

typedef int RootlessReduceAlgorithm(const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op,
                                    MPI_Comm comm);
RootlessReduceAlgorithm allreduce_recursive_doubling, allreduce_rabenseifner, allreduce_two_level, allreduce_tuned;
RootlessReduceAlgorithm reduce_scatter_block_pairwise, scan_doubling, exscan_doubling;

typedef int ReduceScatterAlgorithm(const void* sendbuf, void* recvbuf, const int* recvcounts, MPI_Datatype type,
                                   MPI_Op op, MPI_Comm comm);
ReduceScatterAlgorithm reduce_scatter_pairwise, reduce_scatter_reduce_scatterv, reduce_scatter_tuned;

// Frees the tables of the tuned selectors, which build them again when next used. Makes no MPI call.
void colls_release_tables(void);

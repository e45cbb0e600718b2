#include "common/transfer.h"

int block_send(Block block, int to, const Channel* channel) {
  if (block_bytes(block) == 0) return MPI_SUCCESS;
  return MPI_Send(block.data, block.count, block.type, to, CHANNEL_TAG, channel->comm);
}

int block_recv(Block block, int from, const Channel* channel) {
  if (block_bytes(block) == 0) return MPI_SUCCESS;
  return MPI_Recv(block.data, block.count, block.type, from, CHANNEL_TAG, channel->comm, MPI_STATUS_IGNORE);
}

int block_irecv(Block block, int from, const Channel* channel, MPI_Request* request) {
  if (block_bytes(block) == 0) return MPI_SUCCESS;
  return MPI_Irecv(block.data, block.count, block.type, from, CHANNEL_TAG, channel->comm, request);
}

int block_exchange(Block out, int to, Block in, int from, const Channel* channel) {
  if (block_bytes(out) == 0) return block_recv(in, from, channel);
  if (block_bytes(in) == 0) return block_send(out, to, channel);
  return MPI_Sendrecv(out.data, out.count, out.type, to, CHANNEL_TAG, in.data, in.count, in.type, from, CHANNEL_TAG,
                      channel->comm, MPI_STATUS_IGNORE);
}

void abandon_receive(MPI_Request* request) {
  if (*request == MPI_REQUEST_NULL) return;
  MPI_Cancel(request);
  MPI_Wait(request, MPI_STATUS_IGNORE);
}

int block_copy(Block from, Block to, const Channel* channel) {
  if (from.data == to.data && from.type == to.type) return MPI_SUCCESS;
  return block_exchange(from, channel->rank, to, channel->rank, channel);
}

int block_combine(Block left, Block right, MPI_Op op) {
  if (block_bytes(right) == 0) return MPI_SUCCESS;
  return MPI_Reduce_local(left.data, right.data, right.count, right.type, op);
}

bool op_commutes(MPI_Op op) {
  int commutes = 0;
  MPI_Op_commutative(op, &commutes);
  return commutes;
}

int block_pack(Block block, Block packed, const Channel* channel) {
  int position = 0;
  return MPI_Pack(block.data, block.count, block.type, packed.data, packed.count, &position, channel->comm);
}

int block_unpack(Block packed, Block block, const Channel* channel) {
  int position = 0;
  return MPI_Unpack(packed.data, packed.count, &position, block.data, block.count, block.type, channel->comm);
}

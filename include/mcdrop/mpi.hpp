#pragma once

// Link MPI::MPI_CXX to use this header.

#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "mcdrop/core/team.hpp"

namespace mcdrop {

/// The ranks of a communicator. Initialising and finalising MPI is the caller's job; `MPI_THREAD_FUNNELED` is enough.
class MpiTeam final : public Team {
 public:
  explicit MpiTeam(MPI_Comm communicator = MPI_COMM_WORLD) : communicator_(communicator) {
    check(MPI_Comm_size(communicator, &size_));
    check(MPI_Comm_rank(communicator, &rank_));
  }

  int size() const override { return size_; }
  int rank() const override { return rank_; }

  void sum(std::span<float> numbers) const override { add(numbers, MPI_FLOAT); }
  void sum(std::span<double> numbers) const override { add(numbers, MPI_DOUBLE); }

  std::vector<std::string> gather(const std::string& bytes) const override {
    const std::uint64_t length = bytes.size();
    std::vector<std::uint64_t> lengths(size_);
    check(MPI_Allgather(&length, 1, MPI_UINT64_T, lengths.data(), 1, MPI_UINT64_T, communicator_));
    std::vector<std::string> all(size_);
    all[rank_] = bytes;
    for (int sender = 0; sender < size_; ++sender) {
      all[sender].resize(lengths[sender]);
      in_pieces(std::span(all[sender]),
                [&](char* piece, int count) { return MPI_Bcast(piece, count, MPI_BYTE, sender, communicator_); });
    }
    return all;
  }

 private:
  static void check(int status) {
    if (status == MPI_SUCCESS) return;
    std::array<char, MPI_MAX_ERROR_STRING> message{};
    int length = 0;
    MPI_Error_string(status, message.data(), &length);
    fail("MPI: ", message.data());
  }

  /// MPI takes counts as int, so a long array goes in several calls.
  template <class T, class Call>
  static void in_pieces(std::span<T> all, Call call) {
    constexpr std::size_t most = 1 << 28;
    for (std::size_t first = 0; first < all.size(); first += most) {
      check(call(all.data() + first, static_cast<int>(std::min(most, all.size() - first))));
    }
  }

  template <class T>
  void add(std::span<T> numbers, MPI_Datatype type) const {
    in_pieces(numbers, [&](T* piece, int count) {
      return MPI_Allreduce(MPI_IN_PLACE, piece, count, type, MPI_SUM, communicator_);
    });
  }

  MPI_Comm communicator_;
  int size_ = 1, rank_ = 0;
};

}  // namespace mcdrop

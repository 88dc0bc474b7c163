#pragma once

#include <span>
#include <string>
#include <vector>

#include "mcdrop/core/shape.hpp"

namespace mcdrop {

/// Processes that share a job. This class is a team of one; `MpiTeam` in <mcdrop/mpi.hpp> has many.
/// Every member must make the same calls of `sum` and `gather`, in the same order.
class Team {
 public:
  virtual ~Team() = default;

  virtual int size() const { return 1; }
  virtual int rank() const { return 0; }

  /// Replaces each number by its sum over the members.
  virtual void sum(std::span<float> /*numbers*/) const {}
  virtual void sum(std::span<double> /*numbers*/) const {}

  /// Gives every member the bytes of all, by rank.
  virtual std::vector<std::string> gather(const std::string& bytes) const { return {bytes}; }

  /// Whether this is the member that prints and writes files.
  bool leads() const { return rank() == 0; }

  /// Whether an item falls to this member, when items are dealt out round-robin.
  bool takes(Index item) const { return item % size() == rank(); }

  double total(double number) const {
    sum(std::span(&number, 1));
    return number;
  }
};

inline const Team alone;

}  // namespace mcdrop

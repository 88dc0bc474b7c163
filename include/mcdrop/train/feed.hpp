#pragma once

#include <future>

#include "mcdrop/core/team.hpp"
#include "mcdrop/train/batches.hpp"

namespace mcdrop {

/// One member's batches, in order. A step takes as many consecutive batches as the team has members; the last step of
/// an epoch fills up from its start.
template <class... Data>
class Feed {
 public:
  Feed(const Batches<Data...>& batches, const Team& team) : batches_(batches), team_(team) {}

  Index steps() const { return divide_up(batches_.count, team_.size()); }

  /// Nothing is read ahead past an epoch's end, so that validation has the files to itself.
  Batch<Data...> take(Index epoch, Index step) {
    Batch<Data...> batch = next_.valid() ? next_.get() : read(epoch, step);
    if (batches_.read_ahead && step + 1 < steps()) {
      next_ = std::async(std::launch::async, [=, this] { return read(epoch, step + 1); });
    }
    return batch;
  }

 private:
  Batch<Data...> read(Index epoch, Index step) const {
    return batches_.at(epoch, (step * team_.size() + team_.rank()) % batches_.count);
  }

  const Batches<Data...>& batches_;
  const Team& team_;
  std::future<Batch<Data...>> next_;
};

}  // namespace mcdrop

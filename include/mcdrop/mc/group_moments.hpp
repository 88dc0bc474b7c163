#pragma once

#include <span>
#include <vector>

#include "mcdrop/stats/moments.hpp"

namespace mcdrop {

/// The moments of a group's passes, which each worker gathers for itself.
template <class B>
class GroupMoments {
 public:
  GroupMoments(int workers, Index size) : size_(size), parts_(workers) {}

  template <class T>
  void add(int worker, const T* sample) {
    if (!parts_[worker]) parts_[worker].emplace(size_);
    parts_[worker]->add(sample);
  }

  /// use(means, sums of squared deviations from them), with both on the host. No sample may be added after this.
  template <class Use>
  void read(Use use) {
    Moments<B>& all = *parts_.front();
    for (const auto& part : std::span(parts_).subspan(1)) {
      if (part) all.merge(*part);
    }
    on_host<B>(all.means(), size_, [&](std::span<const double> means) {
      on_host<B>(all.squares(), size_, [&](std::span<const double> squares) { use(means, squares); });
    });
  }

 private:
  Index size_;
  std::vector<std::optional<Moments<B>>> parts_;
};

}  // namespace mcdrop

#pragma once

// A linear map along each spatial axis: resizing, padding and picking, and their gradients.

#include <memory>
#include <vector>

#include "mcdrop/backend/cuda/channel_runs.hpp"
#include "mcdrop/backend/cuda/tables.hpp"

MCDROP_PORTABLE(
    cuda_resample, namespace mcdrop::cuda {
      struct alignas(8) Term {
        int index;
        float weight;
      };

      /// A sparse matrix. The terms of row i lie from ends[i] up to ends[i + 1].
      struct Sparse {
        const int* ends;
        const Term* terms;

        /// The weighted sum of value(index) over a row.
        template <class Read>
        float mix(int row, Read value) const {
          float total = 0;
          for (int k = ends[row], end = ends[row + 1]; k < end; ++k) {
            const Term term = terms[k];
            total += term.weight * value(term.index);
          }
          return total;
        }
      };

      /// Multiplies along each axis by a matrix.
      struct Resample {
        ChannelRun x;
        Box input, output;
        Sparse depth, height, width;
        Dense<float> y;

        void operator()(const Thread& thread) const {
          const Plane in = x[thread.plane];
          thread.for_each([&](int o) {
            const Point at = output.point(o);
            y.plane(in.example, in.rank)[o] = depth.mix(at.z, [&](int k) {
              return height.mix(
                  at.y, [&](int j) { return width.mix(at.x, [&](int i) { return in[input.index(k, j, i)]; }); });
            });
          });
        }
      };
    })

namespace mcdrop::cuda {

/// An AxisMap in the GPU's memory.
class MapTable {
 public:
  explicit MapTable(const AxisMap& map) {
    std::vector<int> ends{0};
    std::vector<Term> terms;
    for (Index output = 0; output < map.outputs(); ++output) {
      for (const auto& [input, weight] : map[output]) terms.push_back({int(input), float(weight)});
      ends.push_back(int(terms.size()));
    }
    ends_ = Table<int>(ends);
    terms_ = Table<Term>(terms);
  }

  Sparse matrix() const { return {ends_.data.get(), terms_.data.get()}; }
  std::size_t bytes() const { return ends_.bytes() + terms_.bytes(); }

 private:
  Table<int> ends_;
  Table<Term> terms_;
};

inline void resample(In x, const Resampling& maps, Out y) {
  const auto table = [&](int axis) { return lasting<Tables<AxisMap, MapTable>>().get(maps[axis], maps[axis]); };
  const MapTable depth = table(0), height = table(1), width = table(2);
  for (const ChannelRun& run : channel_runs(x)) {
    launch_on_runs(
        portable::cuda_resample, grid_over(run, y.shape, stencil_positions),
        Resample{run, box_of(x.shape), box_of(y.shape), depth.matrix(), height.matrix(), width.matrix(), dense(y)});
  }
}

}  // namespace mcdrop::cuda

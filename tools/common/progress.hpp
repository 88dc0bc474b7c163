#pragma once

#include <chrono>
#include <cmath>
#include <string>
#include <string_view>
#include <utility>

#include "common/console.hpp"
#include "mcdrop/core/shape.hpp"

namespace mcdrop::tools {

/// "42 s", "3 min 5 s" or "2 h 10 min".
inline std::string duration_text(double seconds) {
  const long whole = std::lround(seconds);
  if (whole < 60) return text(whole, " s");
  if (whole < 3600) return text(whole / 60, " min ", whole % 60, " s");
  return text(whole / 3600, " h ", whole % 3600 / 60, " min");
}

/// Progress and time left: a bar that is redrawn on a terminal, and a plain line now and then elsewhere.
class ProgressBar {
 public:
  using Clock = std::chrono::steady_clock;

  ProgressBar(const Console& console, std::string label) : console_(console), label_(std::move(label)) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  /// Cheap enough to call at every step, from one thread at a time. `done_before` counts what an earlier run did.
  void update(Index done, Index total, std::string_view note = {}, Clock::time_point now = Clock::now(),
              Index done_before = 0) {
    const Seconds interval(console_.terminal ? 0.1 : 10);
    if (console_.quiet || done <= done_before || (done < total && now - shown_ < interval)) return;
    shown_ = now;
    const double elapsed = Seconds(now - start_).count();
    const std::string time = done < total ? duration_text(elapsed * (total - done) / (done - done_before)) + " left"
                                          : "took " + duration_text(elapsed);
    const std::string status = text(100 * done / total, " %, ", time, note.empty() ? "" : ", ", note);
    if (console_.terminal) {
      draw(width * done / total, status);
    } else {
      *console_.errors << label_ << ": " << status << '\n' << std::flush;
    }
  }

  /// Takes the bar off a terminal until the next update. Call it before printing a line.
  void clear() {
    if (std::exchange(drawn_, false)) *console_.errors << erase_line << std::flush;
  }

 private:
  using Seconds = std::chrono::duration<double>;
  static constexpr Index width = 24;
  static constexpr std::string_view erase_line = "\r\x1b[K";
  static constexpr std::string_view wrapping_off = "\x1b[?7l";  // A line that wraps cannot be erased.
  static constexpr std::string_view wrapping_on = "\x1b[?7h";

  void draw(Index filled, const std::string& status) {
    *console_.errors << text(erase_line, wrapping_off, '[', std::string(filled, '#'), std::string(width - filled, '.'),
                             "] ", label_, ": ", status, wrapping_on)
                     << std::flush;
    drawn_ = true;
  }

  const Console& console_;
  std::string label_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point shown_ = start_;
  bool drawn_ = false;
};

}  // namespace mcdrop::tools

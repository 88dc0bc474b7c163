#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "mcdrop/core/error.hpp"
#include "mcdrop/io/text.hpp"

namespace mcdrop {

/// The name of a file or folder, without the patient's name and the date that Siemens' scanners put into it.
///
/// They name an export PATIENT.MR.STUDY.series.image.year.month.day.hour.minute.second.microsecond.serial.IMA, or a
/// shorter form of that, and converters keep the name. It becomes MR_series_serial, followed by whatever follows the
/// serial number. An export without numbers keeps only its last word. Any other name stays as it is.
inline std::string without_patient(std::string_view name) {
  constexpr std::string_view digits = "0123456789";
  const auto mark = lower_case(name).rfind(".mr.");
  if (mark == std::string::npos) return std::string(name);
  std::vector<std::string_view> numbers;  // The last run of numbers between dots.
  bool in_run = false;
  for (const std::string_view part : split(name.substr(mark + 4), '.')) {
    const std::string_view number = part.substr(0, part.find_first_not_of(digits));
    const bool whole = !part.empty() && number == part;
    if (whole && !in_run) numbers.clear();
    if (whole || (in_run && !number.empty())) numbers.push_back(number);
    in_run = whole;
  }
  if (numbers.empty()) {
    const auto dot = name.rfind('.');
    const std::string ending = lower_case(name.substr(dot));
    const bool exported = ending == ".ima" || ending == ".dcm" || ending == ".rda";
    return exported ? text("MR_", name.substr(name.rfind('.', dot - 1) + 1)) : std::string(name);
  }
  const std::string_view series = numbers[numbers.size() > 10 ? numbers.size() - 10 : 0];
  return text("MR_", numbers.size() > 1 ? text(series, '_') : "", name.substr(numbers.back().data() - name.data()));
}

}  // namespace mcdrop

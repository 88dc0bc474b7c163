#pragma once

#include <hdf5.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "mcdrop/io/errors.hpp"

namespace mcdrop {

/// Owns an HDF5 identifier of any kind: a file, a data set, a type or a space.
class Hdf5Id {
 public:
  explicit Hdf5Id(hid_t id) : id_(id) {}
  Hdf5Id(Hdf5Id&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  ~Hdf5Id() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

/// HDF5 is not thread-safe, so every use of it must hold this lock. It also keeps HDF5 from printing its errors.
class Hdf5Lock {
 public:
  Hdf5Lock() : lock_(mutex()) {
    H5Eget_auto2(H5E_DEFAULT, &printer_, &printer_data_);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  }
  ~Hdf5Lock() { H5Eset_auto2(H5E_DEFAULT, printer_, printer_data_); }

 private:
  static std::recursive_mutex& mutex() {
    static std::recursive_mutex one;
    return one;
  }

  std::lock_guard<std::recursive_mutex> lock_;
  H5E_auto2_t printer_ = nullptr;
  void* printer_data_ = nullptr;
};

/// An HDF5 file, open for reading under an `Hdf5Lock`. Each failure is a FileError that names it.
class Hdf5File {
 public:
  explicit Hdf5File(std::filesystem::path path) : path_(std::move(path)), file_(open()) {}

  bool contains(const std::string& name) const { return checked(H5Lexists(file_, name.c_str(), H5P_DEFAULT)) > 0; }

  /// The dimensions of a data set of real numbers, all of which the file must hold.
  std::vector<hsize_t> dimensions(const std::string& name) const {
    const Hdf5Id data = data_set(name), space = own(H5Dget_space(data)), type = own(H5Dget_type(data));
    if (H5Tget_class(type) != H5T_FLOAT && H5Tget_class(type) != H5T_INTEGER)
      refuse(name, " does not hold real numbers");
    std::vector<hsize_t> dims(checked(H5Sget_simple_extent_ndims(space)));
    checked(H5Sget_simple_extent_dims(space, dims.data(), nullptr));
    if (!is_written(data, space, dims)) refuse("cut short: not all of ", name, " has been written");
    return dims;
  }

  /// The part of a data set that begins at `start` and has `count` values along each axis.
  void read(const std::string& name, std::span<const hsize_t> start, std::span<const hsize_t> count, float* to) const {
    const Hdf5Id data = data_set(name), stored = own(H5Dget_space(data));
    if (std::cmp_not_equal(H5Sget_simple_extent_ndims(stored), count.size())) refuse(name, " has changed its shape");
    const Hdf5Id part = own(H5Screate_simple(static_cast<int>(count.size()), count.data(), nullptr));
    checked(H5Sselect_hyperslab(stored, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr));
    checked(H5Dread(data, H5T_NATIVE_FLOAT, part, stored, H5P_DEFAULT, to));
  }

  /// The text of a data set that holds one string, or empty text if there is no such data set.
  std::string string(const std::string& name) const {
    if (!contains(name)) return {};
    const Hdf5Id data = data_set(name), type = own(H5Dget_type(data));
    return one_string(type, own(H5Dget_space(data)),
                      [&](void* to) { return H5Dread(data, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, to); });
  }

  /// The same for an attribute of the file.
  std::string attribute(const std::string& name) const {
    if (checked(H5Aexists(file_, name.c_str())) == 0) return {};
    const Hdf5Id attribute = own(H5Aopen(file_, name.c_str(), H5P_DEFAULT)), type = own(H5Aget_type(attribute));
    return one_string(type, own(H5Aget_space(attribute)), [&](void* to) { return H5Aread(attribute, type, to); });
  }

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... cause) const {
    fail_on(path_, cause...);
  }

  static constexpr const char* damaged =
      "not an HDF5 file, or cut short, damaged or too new for this HDF5; copy or save it again";

 private:
  /// Passes a status on, unless it is a failure: then it throws, with HDF5's innermost message.
  template <class Status>
  Status checked(Status status) const {
    if (status >= 0) return status;
    std::string cause;
    const auto first = [](unsigned, const H5E_error2_t* error, void* message) -> herr_t {
      if (error->desc != nullptr) *static_cast<std::string*>(message) = text(" (", error->desc, ')');
      return 1;
    };
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, first, &cause);
    refuse(damaged, cause);
  }

  Hdf5Id own(hid_t id) const { return Hdf5Id(checked(id)); }
  Hdf5Id data_set(const std::string& name) const { return own(H5Dopen2(file_, name.c_str(), H5P_DEFAULT)); }

  Hdf5Id open() const {
    const Hdf5Id access = own(H5Pcreate(H5P_FILE_ACCESS));
    checked(H5Pset_file_locking(access, false, true));  // The file systems of clusters often have no locks.
    return own(H5Fopen(path_.c_str(), H5F_ACC_RDONLY, access));
  }

  /// Whether the file stores all of a data set. HDF5 would give zeros for the parts that were never written.
  bool is_written(hid_t data, hid_t space, const std::vector<hsize_t>& dims) const {
    const Hdf5Id layout = own(H5Dget_create_plist(data));
    if (H5Pget_layout(layout) != H5D_CHUNKED) {
      const auto values = static_cast<double>(H5Sget_simple_extent_npoints(space));
      return values <= static_cast<double>(std::min<hsize_t>(H5Dget_storage_size(data), file_size(path_)));
    }
    if (checked(H5Pall_filters_avail(layout)) == 0)
      refuse("this HDF5 lacks its compression; save it plain or with gzip");
    std::vector<hsize_t> chunk(dims.size(), 1);
    checked(H5Pget_chunk(layout, static_cast<int>(chunk.size()), chunk.data()));
    hsize_t held = 0;
    checked(H5Dget_num_chunks(data, space, &held));
    for (std::size_t axis = 0; axis < dims.size(); ++axis)
      held /= (std::max<hsize_t>(dims[axis], 1) - 1) / chunk[axis] + 1;
    return held > 0;
  }

  std::string one_string(hid_t type, hid_t space, const auto& read) const {
    if (H5Tget_class(type) != H5T_STRING || H5Sget_simple_extent_npoints(space) != 1) return {};
    if (checked(H5Tis_variable_str(type)) == 0) {
      std::string value(H5Tget_size(type), '\0');
      checked(read(value.data()));
      return value.substr(0, value.find('\0'));
    }
    char* value = nullptr;
    checked(read(static_cast<void*>(&value)));
    const std::unique_ptr<char, herr_t (*)(void*)> owner(value, H5free_memory);
    return value != nullptr ? value : "";
  }

  std::filesystem::path path_;
  Hdf5Id file_;
};

}  // namespace mcdrop

#include "host/model/atomic_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "cumix/error.hpp"

namespace cumix {
namespace {

namespace fs = std::filesystem;

std::string cannot_write(const fs::path& path, int error) {
  return fmt::format("cannot write {}: {}", path.string(), std::generic_category().message(error));
}

bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(fs::status(path, ignored));
}

fs::path target_of(const fs::path& path) {
  std::error_code error;
  fs::path target = fs::absolute(path, error);
  // Making a path canonical does not follow a link to a file that is yet to be.
  for (int depth = 0; depth < 40 && fs::is_symlink(target, error); ++depth) {
    target = target.parent_path() / fs::read_symlink(target, error);
  }
  target = fs::weakly_canonical(target, error);
  if (error) {
    throw InputError(cannot_write(path, error.value()));
  }
  return target;
}

/// Closes the file. Returns 0, or the first error.
int write_and_close(int file, std::string_view contents, bool flush) {
  int error = 0;
  while (error == 0 && !contents.empty()) {
    const ssize_t written = write(file, contents.data(), contents.size());
    error = written < 0 && errno != EINTR ? errno : 0;
    contents.remove_prefix(written < 0 ? 0 : written);
  }
  if (error == 0 && flush && fsync(file) != 0) {
    error = errno;
  }
  return close(file) != 0 && error == 0 ? errno : error;
}

}  // namespace

void check_writable(const fs::path& path) {
  if (is_stream(path)) {
    return;
  }
  const fs::path target = target_of(path);
  std::error_code ignored;
  if (fs::is_directory(target, ignored)) {
    throw InputError(cannot_write(path, EISDIR));
  }
  if (access((target.parent_path() / "").c_str(), W_OK) != 0 ||
      (access(target.c_str(), W_OK) != 0 && errno != ENOENT)) {
    throw InputError(cannot_write(path, errno));
  }
}

void write_atomically(const fs::path& path, std::string_view contents) {
  check_writable(path);
  if (is_stream(path)) {
    const int stream = open(path.c_str(), O_WRONLY | O_CLOEXEC);
    if (const int error = stream < 0 ? errno : write_and_close(stream, contents, false); error != 0) {
      throw Error(cannot_write(path, error));
    }
    return;
  }
  const fs::path target = target_of(path);
  struct stat earlier{};
  const bool replaces = stat(target.c_str(), &earlier) == 0;
  fs::path temporary;
  int file = -1;
  for (int attempt = 0; file < 0; ++attempt) {
    temporary = target.parent_path() / fmt::format(".cumix-{}-{}.tmp", getpid(), attempt);
    file = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666);
    if (file < 0 && errno != EEXIST) {
      throw Error(cannot_write(path, errno));
    }
  }
  if (replaces) {
    fchmod(file, earlier.st_mode & 0777);
  }
  int error = write_and_close(file, contents, true);
  if (error == 0 && rename(temporary.c_str(), target.c_str()) != 0) {
    error = errno;
  }
  if (error != 0) {
    unlink(temporary.c_str());
    throw Error(cannot_write(path, error));
  }
}

}  // namespace cumix

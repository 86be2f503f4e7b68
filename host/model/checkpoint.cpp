#include "host/model/checkpoint.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "cumix/error.hpp"

namespace cumix {
namespace {

constexpr std::string_view magic = "cumix checkpoint ";
constexpr double bytes_per_second = 1e7;
constexpr auto between_syncs = std::chrono::seconds(10);

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

Checkpoint::Closer::~Closer() {
  if (file >= 0) {
    fdatasync(file);
    close(file);
  }
}

Checkpoint::Checkpoint(std::filesystem::path path, Ranks& ranks) : path_(std::move(path)), ranks_(ranks) {
  if (ranks.rank() > 0) {
    return;
  }
  std::error_code ignored;
  const bool exists = std::filesystem::exists(path_, ignored);
  const auto refuse = [&](const std::string& cause) {
    return InputError(fmt::format("--checkpoint {} {}", path_.string(), cause));
  };
  if (exists && !std::filesystem::is_regular_file(path_, ignored)) {
    throw refuse("is not a file");
  }
  if (open_.file = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666); open_.file < 0) {
    throw refuse("cannot be opened: " + last_error());
  }
  if (flock(open_.file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw refuse("is in use by a fit that is still running");
  }
  if (const std::string start = read(0, magic.size()); !start.empty() && start != magic) {
    throw refuse("is some other file than a checkpoint; choose another name");
  }
  created_ = !exists;
}

Checkpoint::~Checkpoint() {
  if (created_ && end_ == 0) {
    unlink(path_.c_str());
  }
}

std::string Checkpoint::read(std::uint64_t offset, std::uint64_t bytes) const {
  std::string found(bytes, 0);
  for (std::size_t done = 0; done < found.size();) {
    const ssize_t got = pread(open_.file, &found[done], found.size() - done, static_cast<off_t>(offset + done));
    if (got < 0 && errno != EINTR) {
      throw Error(fmt::format("cannot read the checkpoint {}: {}", path_.string(), last_error()));
    }
    done += std::max<ssize_t>(got, 0);
    found.resize(got == 0 ? done : found.size());
  }
  return found;
}

void Checkpoint::append(std::string_view bytes) {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t put = pwrite(open_.file, &bytes[done], bytes.size() - done, static_cast<off_t>(end_ + done));
    if (put < 0 && errno != EINTR) {
      throw Error(fmt::format("cannot write to the checkpoint {}: {}; what it already has is whole", path_.string(),
                              last_error()));
    }
    done += std::max<ssize_t>(put, 0);
  }
  end_ += bytes.size();
  written_ += bytes.size();
  if (const auto now = std::chrono::steady_clock::now(); now > synced_ + between_syncs) {
    fdatasync(open_.file);
    synced_ = now;
  }
}

/// New records go in the place of the first that is not whole.
void Checkpoint::index_records() {
  for (const std::uint64_t length = std::filesystem::file_size(path_); end_ + sizeof(Head) <= length;) {
    const Head head = from_text<Head>(read(end_, sizeof(Head))).at(0);
    const std::uint64_t start = end_ + sizeof(Head);
    if (head.bytes > length - start || hashed(head.key, read(start, head.bytes)) != head.checksum) {
      break;
    }
    places_[head.key] = {start, head.bytes};
    end_ = start + head.bytes;
  }
}

void Checkpoint::claim(std::uint64_t fingerprint) {
  if (open_.file < 0) {
    return;
  }
  const std::string title = fmt::format("{}{:016x}\n", magic, fingerprint);
  if (const std::string found = read(0, title.size()); found.empty()) {
    append(title);
  } else if (found == title) {
    end_ = title.size();
    index_records();
  } else {
    throw InputError(
        fmt::format("--checkpoint {} is of other data, another model, or other options, ranks or version of cumix; "
                    "remove it to start afresh, or choose another name",
                    path_.string()));
  }
}

std::optional<std::string> Checkpoint::recall(std::uint64_t key) {
  const auto found = places_.find(key);
  if (ranks_.all(found == places_.end())) {
    return std::nullopt;
  }
  return ranks_.first_of(found == places_.end() ? "" : read(found->second.first, found->second.second));
}

bool Checkpoint::affords(std::size_t bytes) const {
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  return open_.file >= 0 && static_cast<double>(written_ + bytes) < bytes_per_second * elapsed.count();
}

void Checkpoint::keep(std::uint64_t key, std::string_view bytes) {
  if (open_.file >= 0) {
    const Head head[] = {{key, bytes.size(), hashed(key, bytes)}};
    append(std::string(as_text(head)).append(bytes));
  }
}

}  // namespace cumix

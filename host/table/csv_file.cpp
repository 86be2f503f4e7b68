#include <algorithm>
#include <mutex>
#include <utility>

#include "host/table/table_file.hpp"
#include "kernels/parallel.hpp"

namespace cumix {
namespace {

constexpr std::size_t buffer_budget = std::size_t{16} << 20;  ///< For the blocks of all threads together.

class CsvFile final : public TableFile {
 public:
  CsvFile(const std::filesystem::path& path, const TextFormat& format)
      : format_(format), input_(path, format.encoding), header_(csv::read_header(input_, format)) {
    decimal = header_.decimal;
    name = input_.name();
    fields = header_.names;
    header_line = header_.line;
    first_line = header_.next_line;
  }

  [[nodiscard]] bool divisible() const override { return input_.divisible(); }

  void begin(Portion portion, const std::vector<csv::Use>& uses) override {
    if (std::exchange(begun_, true)) {
      input_.rewind();
      csv::read_header(input_, format_);
    }
    if (portion.from > 0 || portion.to < 1) {
      input_.keep_between(portion.from, portion.to);
    }
    uses_ = uses;
  }

  /// Threads take turns to read a block, and parse at the same time.
  bool read(Row rows, const ReadOptions& options, std::deque<csv::Block>& blocks) override {
    // A block should fit in a core's cache, yet hold a few hundred rows.
    const std::size_t suited = std::clamp(uses_.size() << 13, std::size_t{1} << 19, buffer_budget / 2);
    const std::size_t bytes = options.block_bytes == 0 ? suited : options.block_bytes;
    input_.peek(bytes);
    const int team = input_.exhausted() ? 1 : std::clamp<Row>(buffer_budget / bytes, 1, std::max(options.threads, 1));
    // A field takes about 8 bytes. Going by that, the end of a part does not depend on the threads.
    Row blocks_left = divide_up<Row>(rows, std::max<Row>(1, bytes / 8 / uses_.size()));
    std::mutex turn;
    bool stop = false;
    bool ended = false;
    share_out(team, team, [&](Row /*index*/, int /*member*/) {
      csv::BlockParser parser(header_, uses_, options.blank_rows && uses_.size() == 1);
      std::string text;
      std::unique_lock lock(turn);
      while (!stop && blocks_left-- > 0) {
        const bool whole = input_.next(text, bytes, header_.separator);
        ended = input_.exhausted();
        stop = !whole || ended;
        csv::Block& block = blocks.emplace_back();
        lock.unlock();
        block = parser.parse(text);
        if (!whole) {
          const Row line = block.marks.empty() ? 0 : block.marks[0].line;
          block.fault = csv::Fault{line, "the row is longer than 16 MB; look for a quote that is never closed"};
        }
        lock.lock();
        stop = stop || block.fault.has_value();
      }
    });
    return ended;
  }

 private:
  TextFormat format_;
  csv::Input input_;
  csv::Header header_;
  std::vector<csv::Use> uses_;
  bool begun_ = false;
};

}  // namespace

std::unique_ptr<TableFile> open_csv(const std::filesystem::path& path, const TextFormat& format) {
  return std::make_unique<CsvFile>(path, format);
}

}  // namespace cumix

#pragma once

#include <deque>

#include "host/table/csv_block.hpp"

// From the blocks that a rank has read to its table. All ranks call these at once.

namespace cumix {

/// Whether a column has both words and numbers, and few enough distinct numbers that they could be labels too.
bool may_be_labels(const std::deque<csv::Block>& blocks, std::size_t column, Ranks& ranks);

/// `contents` has all but the cells. Its columns that are marked as text are so whatever they hold.
Table join_blocks(std::deque<csv::Block> blocks, Table::Contents contents, Ranks& ranks);

}  // namespace cumix

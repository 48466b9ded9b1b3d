#pragma once

#include <string>

// A table is read through `csv_table` or `npz_table`. Both have:
//   columns()           the `table_column`s;
//   next()              moves to the next row, or returns false;
//   text(column)        a cell of that row;
//   number(column)      its value, NaN if it has none; throws if it is not a number;
//   position()          the line or index of the row, and where(position) to begin a message with;
//   ends_abruptly()     whether the file stops at the end of this row with no sign that the row is whole.
namespace rlverif::detail {

struct table_column {
  std::string name;
  bool numeric = true;  ///< False if its first rows hold text, or nothing.
};

}  // namespace rlverif::detail

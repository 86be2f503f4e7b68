add_subdirectory(rows)

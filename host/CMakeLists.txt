# Each stage depends only on those before it.
add_subdirectory(table)
add_subdirectory(formula)

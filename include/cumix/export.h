#ifndef CUMIX_EXPORT_H
#define CUMIX_EXPORT_H

/* Marks what the shared library exports. Everything else in it is hidden. */
#define CUMIX_API __attribute__((visibility("default")))

#endif

/* Settings of the allocator and of SQLite, whose crates take them only from the environment. */

#include <unistd.h>

/* Large buffers go back to the system at once, so that a burst of them fits under a memory cap. Such a cap may also count
   each thread's whole stack. */
const char *malloc_conf = "retain:false,oversize_threshold:1048576,dirty_decay_ms:1000,max_background_threads:1";

/* What SQLite does when it is configured for Linux: it syncs a file's data and size, and not its times. */
int __wrap_fsync(int file) { return fdatasync(file); }

#define SQLITE_CONFIG_MEMSTATUS 9
int sqlite3_config(int option, ...);

/* Counting its memory takes a lock that all connections share. */
__attribute__((constructor)) static void configure_sqlite(void) { sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); }

/* File operations that wait for the disk, each on a thread of its own so that no loop waits. */
#ifndef BALLAST_HTTP_BODY_DISK_WORK_H
#define BALLAST_HTTP_BODY_DISK_WORK_H

typedef struct disk_sync disk_sync;

/* Starts an fsync(); the caller keeps `descriptor`. NULL if it cannot be started. */
disk_sync *ballast_sync_start(int descriptor);

/* 0 once the file is on disk, EINPROGRESS until then, or the error. */
int ballast_sync_result(const disk_sync *sync);

/* It need not have ended. NULL is allowed. */
void ballast_sync_release(disk_sync *sync);

/* Closes a file that may have lost its last name, and whose blocks must then be freed. */
void ballast_close_in_background(int descriptor);

#endif

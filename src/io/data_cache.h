/* Keeping the cache of tokens from growing for ever. A file's time of change is that of its last
 * use. Both functions pass over what they cannot do, since the cache may be another user's. */
#ifndef WF_IO_DATA_CACHE_H
#define WF_IO_DATA_CACHE_H

void wf_cache_touch(const char *path);

/* A process that has a removed file mapped keeps its tokens. */
void wf_cache_prune(const char *folder);

#endif

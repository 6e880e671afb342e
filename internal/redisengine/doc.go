// Package redisengine keeps a filter in plain Redis. Package redisfilter is its public face;
// the command line uses it directly, to publish and download whole filters.
//
// A filter is one header and the shards of its tables. Four rules keep "no" true:
//
//   - Every round trip also reads the header's revision, so no answer comes from a stale list of
//     tables and no add misses a rebuild. The header changes only by compare-and-swap (view.go).
//   - A shard is uploaded once, with a stamp, under a name that is never used again. One that
//     comes back by a late add has no stamp (shard.go).
//   - Every round trip also asks each node for its replication ID, which must be one that the
//     header records (trust.go).
//   - While a rebuild runs, an add is not over until it is in the rebuild's journal (journal.go).
//
// A server also needs to tell a lost filter from one that was dropped (lost.go).
// docs/redis.md describes the keys.
package redisengine

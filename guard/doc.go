// Package guard keeps lookups of keys that do not exist away from a cache and a database.
//
// A [Guard] asks a filter, then a cache, then a loader function. It fills the filter from the
// database, rebuilds it when it is overfull, lost or caught in a wrong answer, and goes to the
// database whenever the filter cannot vouch for a "no". Rows are written through [Guard.Write],
// which orders the filter, the cache and the commit so that a committed row is never refused.
// A row that is cached in this process is returned without asking the filter.
//
// The guard must hear of every write, which [Options.AllWritesGuarded] vouches for. With a second
// process, use a filter from package redisfilter and a cache from package guard/rediscache.
package guard

// Package guard keeps lookups of keys that do not exist away from a cache and a database.
//
// A [Guard] asks a filter, then a cache, then a loader function. It goes to the database whenever
// the filter cannot vouch for a "no". A row that is cached in this process is returned without
// asking the filter.
//
// The filter must hear of every write. A Set from package follow does, whoever writes, and the
// guard needs nothing else. Any other Set the guard fills and rebuilds from [Options.Keys], and rows
// are written through [Guard.Write], which orders the filter, the cache and the commit so that a
// committed row is never refused. With a second process, that takes a filter from package
// redisfilter and a cache from package guard/rediscache.
package guard

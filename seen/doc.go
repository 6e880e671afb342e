// Package seen does things once: a [Crawl] queues each URL once, and a [Feed] shows each reader
// each article once. A false positive skips something new; it never causes a repeat.
//
// Both work in one process or across many. For Redis, give a Crawl a Set of package redisfilter,
// and a Feed the Store of package redisfeed.
package seen

// Package follow keeps a filter of one column true whoever writes the table, by reading the
// database's own log of changes. Packages follow/postgres and follow/mysql make its tables.
//
// The log arrives late. So a "maybe" is given at once, and a "no" waits at a barrier: the Set asks
// the database where its log ends, reads up to there, and tests the key again. One barrier serves
// every lookup that was waiting for it, so a flood of misses costs the database a few trivial
// statements and no read of the table.
package follow

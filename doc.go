// Package bloomgate answers "have we seen this key?" in nanoseconds and a few bits a key.
//
// A Bloom filter says either "certainly not" or "maybe". A key that was added is never
// reported absent; a key that was not is reported present at the rate you choose.
//
//   - [Filter] is the filter. It can grow without bound, and forget keys after a window.
//   - [Counting] can also remove keys.
//   - [Set] is any filter that takes keys as text, here or across a network. [MemorySet] is
//     the one in this process: it can spell keys by a scheme, and be rebuilt while in use.
//   - [Save] and the Read functions keep filters in files, and [Plan] sizes one on paper.
//
// Everything is safe for concurrent use. On a filter that is larger than the processor's
// cache, the batch calls are several times faster than single ones.
package bloomgate

// Package redisbits sets and tests the bits of one Redis string that Java programs share, and
// notices, as far as their formats allow, when bits have been lost.
package redisbits

import (
	"context"
	_ "embed" // for the script
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/java"
)

const (
	// maxBitsPerKey is how many bits one script takes. Lua's unpack stops short of 8,000 values,
	// and a bit takes four. A script of this size holds the server for about a millisecond.
	maxBitsPerKey = 1500
	// scriptsPerTrip keeps a pipeline, of about a million bits, well inside a client's read timeout.
	scriptsPerTrip = 700
)

//go:embed bitmap.lua
var script string

// Bitmap is a handle on a filter's bits. It is safe for concurrent use.
type Bitmap struct {
	Place
	Shape     java.Shape
	Type      java.Type
	witnesses witnesses
}

// Open returns a handle, and whether the bitmap exists. Until it does, every call fails:
// an add that made it would hide an eviction.
func Open(ctx context.Context, place Place, shape java.Shape, keys java.Type) (b *Bitmap, exists bool, err error) {
	b = &Bitmap{Place: place, Shape: shape, Type: keys}
	cmd := b.command(ctx, "open", b.witnesses.current(), nil)
	_ = b.Client.Process(ctx, cmd) // the error is in cmd
	if redis.HasErrorPrefix(cmd.Err(), "NOBITMAP") {
		return b, false, nil
	}
	found, err := cmd.Int64Slice()
	if err != nil {
		return nil, false, b.Wrap(err)
	}
	bits := make([]uint32, len(found))
	for i, bit := range found {
		bits[i] = uint32(bit)
	}
	b.witnesses.learn(bits, nil)
	return b, true, nil
}

// Set sets bits, of which each key has Shape.Hashes, and reports for each key whether any was
// clear. A key's bits are set in one step.
func (b *Bitmap) Set(ctx context.Context, bits []uint32) (added []bool, err error) {
	before, err := b.run(ctx, "set", bits)
	if err != nil {
		return nil, err
	}
	added = make([]bool, len(bits)/b.Shape.Hashes)
	var newest []uint32
	for i := range added {
		start, end := i*b.Shape.Hashes, (i+1)*b.Shape.Hashes
		if first := slices.Index(before[start:end], 0); first >= 0 {
			added[i], newest = true, bits[start+first:end]
		}
	}
	b.witnesses.learn(bits, newest)
	return added, nil
}

// Test reports for each key whether all of its bits are set.
func (b *Bitmap) Test(ctx context.Context, bits []uint32) (maybe []bool, err error) {
	values, err := b.run(ctx, "get", bits)
	if err != nil {
		return nil, err
	}
	maybe = make([]bool, len(bits)/b.Shape.Hashes)
	var found []uint32
	for i := range maybe {
		start, end := i*b.Shape.Hashes, (i+1)*b.Shape.Hashes
		if maybe[i] = !slices.Contains(values[start:end], 0); maybe[i] && len(found) < mostWitnesses {
			found = append(found, bits[start:end]...)
		}
	}
	b.witnesses.learn(found, nil)
	return maybe, nil
}

// Explain reads the bits of one key.
func (b *Bitmap) Explain(ctx context.Context, bytes []byte, bits []uint32) (java.Explanation, error) {
	values, err := b.run(ctx, "get", bits)
	if err != nil {
		return java.Explanation{}, err
	}
	explained := make([]java.Bit, len(bits))
	for i, bit := range bits {
		explained[i] = java.Bit{Index: uint64(bit), Set: values[i] == 1}
	}
	return java.Explain(bytes, explained), nil
}

// Traits is the settings that the filter was opened with.
func (b *Bitmap) Traits() bloomgate.Traits { return b.Shape.Traits(b.Type) }

// Info counts the bits that are set. Bytes is the present length, which grows with the highest bit.
func (b *Bitmap) Info(ctx context.Context) (bloomgate.Info, error) {
	cmd := b.command(ctx, "count", b.witnesses.current(), nil)
	_ = b.Client.Process(ctx, cmd) // the error is in cmd
	reply, err := cmd.Int64Slice()
	if err != nil {
		return bloomgate.Info{}, b.Wrap(err)
	}
	info := b.Shape.Info(b.Type, uint64(reply[0]))
	info.Bytes = uint64(reply[1])
	return info, nil
}

// run returns the value that each bit had, as a byte.
func (b *Bitmap) run(ctx context.Context, verb string, bits []uint32) (values []byte, err error) {
	perScript := maxBitsPerKey - maxBitsPerKey%b.Shape.Hashes
	values = make([]byte, 0, len(bits))
	known := b.witnesses.current()
	for trip := range slices.Chunk(bits, perScript*scriptsPerTrip) {
		var cmds []*redis.Cmd
		pipeline := b.Client.Pipeline()
		for some := range slices.Chunk(trip, perScript) {
			cmd := b.command(ctx, verb, known, some)
			cmds = append(cmds, cmd)
			if verb == "set" {
				_ = pipeline.Process(ctx, once{cmd}) // only queues it
			} else {
				_ = pipeline.Process(ctx, cmd)
			}
		}
		if _, err := pipeline.Exec(ctx); err != nil {
			return nil, b.Wrap(err)
		}
		for _, cmd := range cmds {
			reply, err := cmd.Text()
			if err != nil {
				return nil, b.Wrap(err)
			}
			values = append(values, reply...)
		}
	}
	return values, nil
}

func (b *Bitmap) command(ctx context.Context, verb string, known, bits []uint32) *redis.Cmd {
	args := append(make([]any, 0, 5+len(known)+len(bits)), verb, b.Shape.Bits, b.Shape.Hashes, mostWitnesses, len(known))
	for _, list := range [][]uint32{known, bits} {
		for _, bit := range list {
			args = append(args, bit)
		}
	}
	return b.eval(ctx, script, args)
}

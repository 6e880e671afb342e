package redisbits

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/java"
)

// MaxBits is the largest size that Redisson allows.
const MaxBits = 2 * math.MaxInt32

// Redisson gives the keys of a Redisson filter.
func Redisson(client redis.UniversalClient, name string) Place {
	return Place{Client: client, Name: name, Key: name, Config: beside(name, "config")}
}

// beside names a key in the same cluster slot as another, by Redisson's rule.
func beside(key, suffix string) string {
	if strings.Contains(key, "{") {
		return key + ":" + suffix
	}
	return "{" + key + "}:" + suffix
}

// StoredShape reads the config. The size and the hashes are never computed again.
func (p Place) StoredShape(ctx context.Context) (shape java.Shape, err error) {
	// A script, so that it reads the primary.
	const script = `return redis.call('HMGET', KEYS[1], 'size', 'hashIterations', 'expectedInsertions', 'falseProbability')`
	reply, err := p.Client.Eval(ctx, script, []string{p.Config}).Slice()
	if err != nil {
		return java.Shape{}, p.Wrap(err)
	}
	var fields [4]string
	for i := range min(len(fields), len(reply)) {
		fields[i], _ = reply[i].(string)
	}
	if fields == [4]string{} {
		return java.Shape{}, p.Refusal("NOCONFIG")
	}
	shape = java.Shape{Bits: plainNumber(fields[0], MaxBits), Hashes: int(plainNumber(fields[1], maxBitsPerKey))}
	if shape.Bits == 0 || shape.Hashes == 0 {
		return java.Shape{}, fmt.Errorf("%s: %w: its Redisson config has size %.30q and hashIterations %.30q; delete it and fill it again",
			p.Name, bloomgate.ErrCorrupt, fields[0], fields[1])
	}
	// The other two only describe the filter, which works without them.
	shape.Capacity = plainNumber(fields[2], math.MaxInt64)
	if rate, err := strconv.ParseFloat(fields[3], 64); err == nil && rate > 0 && rate < 1 {
		shape.Rate = rate
	}
	return shape, nil
}

// plainNumber is zero unless text is a number up to most, spelled as Redisson spells it.
func plainNumber(text string, most uint64) uint64 {
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil || n > most || strconv.FormatUint(n, 10) != text {
		return 0
	}
	return n
}

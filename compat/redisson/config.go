package redisson

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/java"
	"github.com/bloomgate/bloomgate/internal/java/redisbits"
)

// size sizes a filter as tryInit does. It also refuses a negative capacity, from which
// Redisson makes a filter that it cannot use.
func size(capacity int64, rate float64) (java.Shape, error) {
	if capacity < 1 {
		return java.Shape{}, fmt.Errorf("a Redisson filter's capacity is at least 1, got %d", capacity)
	}
	if !(rate >= 0 && rate <= 1) {
		return java.Shape{}, fmt.Errorf("a Redisson filter's rate is from 0 to 1, such as 0.01 for 1%%, got %v", rate)
	}
	bits := java.Bits(capacity, max(rate, math.SmallestNonzeroFloat64))
	if bits == 0 {
		return java.Shape{}, fmt.Errorf("a Redisson filter of %d keys at rate %v has no bits; lower the rate", capacity, rate)
	}
	if bits > redisbits.MaxBits {
		return java.Shape{}, fmt.Errorf("%w: %d keys at rate %v pass Redisson's limit of 512 MiB; lower the capacity or raise the rate",
			bloomgate.ErrTooLarge, capacity, rate)
	}
	return java.Shape{Bits: uint64(bits), Hashes: java.HashesBySize(capacity, bits), Capacity: uint64(capacity), Rate: rate}, nil
}

// writeConfig initialises a filter that has no config. Unlike Redisson it makes the bitmap too,
// with no bytes, so that a filter with no keys differs from one whose bitmap was evicted.
// Nor does it take over bits that have lost their config: under another size, members test absent.
func writeConfig(ctx context.Context, place redisbits.Place, shape java.Shape) (created bool, err error) {
	const script = `
		if redis.call('EXISTS', KEYS[2]) == 1 then return 0 end
		if redis.call('STRLEN', KEYS[1]) > 0 then return redis.error_reply('NOSIZE -') end
		redis.call('SET', KEYS[1], '', 'NX')
		redis.call('HSET', KEYS[2], 'size', ARGV[1], 'hashIterations', ARGV[2],
			'expectedInsertions', ARGV[3], 'falseProbability', ARGV[4])
		return 1`
	return place.Once(ctx, script, shape.Bits, shape.Hashes, shape.Capacity, javaDouble(shape.Rate))
}

// javaDouble is Double.toString for a rate.
func javaDouble(rate float64) string {
	switch {
	case rate == 0:
		return "0.0"
	case rate >= 1e-3:
		return strconv.FormatFloat(rate, 'f', -1, 64)
	}
	digits, exponent, _ := strings.Cut(strconv.FormatFloat(rate, 'e', -1, 64), "e-")
	if len(digits) == 1 {
		digits += ".0"
	}
	return digits + "E-" + strings.TrimLeft(exponent, "0")
}

package respapi

import (
	"math"
	"strconv"
	"strings"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// shape is a filter as a RedisBloom client describes it.
type shape struct {
	rate      float64
	capacity  int64
	expansion int64 // 0 for one that does not scale
}

// RedisBloom's defaults and limits.
var defaultShape = shape{rate: 0.01, capacity: 100, expansion: 2}

const (
	maxRate      = 0.25
	maxCapacity  = 1 << 30
	maxExpansion = 32768
)

func (s shape) settings() (store.Settings, error) {
	spec, err := stage.NewSpec(stage.Config{Capacity: uint64(s.capacity), Rate: min(s.rate, maxRate), Grow: s.expansion != 0}, stage.Kind{})
	return store.Settings{Spec: spec, Strict: s.expansion == 0, Expansion: uint16(s.expansion)}, err
}

func float(text string) (x float64, ok bool) {
	x, err := strconv.ParseFloat(text, 64)
	return x, err == nil && !math.IsNaN(x)
}

// parseReserve reads "RATE CAPACITY [EXPANSION N] [NONSCALING]", and passes over other words.
func parseReserve(args []string) (s shape, err error) {
	var ok bool
	if s.rate, ok = float(args[0]); !ok {
		return s, refusal("ERR bad error rate")
	} else if s.rate <= 0 || s.rate >= 1 {
		return s, refusal("ERR error rate must be in the range (0.000000, 1.000000)")
	}
	if s.capacity, ok = integer(args[1]); !ok {
		return s, refusal("ERR bad capacity")
	} else if s.capacity < 1 || s.capacity > maxCapacity {
		return s, refusal("ERR capacity must be in the range [1, 1073741824]")
	}
	s.expansion = defaultShape.expansion
	expands, fixed := false, false
	for i := 2; i < len(args); i++ {
		switch {
		case strings.EqualFold(args[i], "nonscaling"):
			fixed = true
		case !strings.EqualFold(args[i], "expansion"):
		case i+1 == len(args):
			return s, refusal("ERR no expansion")
		default:
			if s.expansion, ok = integer(args[i+1]); !ok {
				return s, refusal("ERR bad expansion")
			}
			expands = s.expansion != 0
		}
	}
	switch {
	case fixed && expands:
		return s, refusal("Nonscaling filters cannot expand")
	case s.expansion < 0 || s.expansion > maxExpansion:
		return s, refusal("ERR expansion must be in the range [0, 32768]")
	case fixed:
		s.expansion = 0
	}
	return s, nil
}

// parseInsert reads BF.INSERT's options, which RedisBloom knows by their first letters.
// The shape is nil after NOCREATE.
func parseInsert(args []string) (ifMissing *shape, keys []string, err error) {
	s, fixed := defaultShape, false
	for ifMissing = &s; len(args) > 1; args = args[1:] {
		var ok bool
		switch word := strings.ToLower(shorten(args[0])); {
		case strings.HasPrefix(word, "i"):
			if fixed {
				s.expansion = 0
			}
			return ifMissing, args[1:], nil
		case strings.HasPrefix(word, "noc"):
			ifMissing = nil
		case strings.HasPrefix(word, "n"):
			fixed = true
		case strings.HasPrefix(word, "c"):
			args = args[1:]
			if s.capacity, ok = integer(args[0]); !ok || s.capacity < 1 || s.capacity > maxCapacity {
				return nil, nil, refusal("Bad capacity")
			}
		case strings.HasPrefix(word, "er"):
			args = args[1:]
			if s.rate, ok = float(args[0]); !ok || s.rate <= 0 || s.rate >= 1 {
				return nil, nil, refusal("Bad error rate")
			}
		case strings.HasPrefix(word, "e"):
			args = args[1:]
			if s.expansion, ok = integer(args[0]); !ok || s.expansion < 0 || s.expansion > maxExpansion {
				return nil, nil, refusal("Bad expansion")
			}
		default:
			return nil, nil, refusal("Unknown argument received")
		}
	}
	return nil, nil, wrongArguments("bf.insert")
}

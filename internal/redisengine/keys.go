package redisengine

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// A filter's keys are bloomgate:NAME:header, bloomgate:NAME:TABLE.SHARD and bloomgate:NAME:tombstone.
// What follows the last colon is ours, so a name may hold colons, and no filter's keys are another's.
const (
	keyPrefix    = "bloomgate:"
	headerSuffix = ":header"
	maxName      = 512
)

func checkName(name string) error {
	switch {
	case name == "":
		return errors.New("a filter in Redis needs a name")
	case len(name) > maxName:
		return fmt.Errorf("a filter's name has at most %d bytes, and this has %d", maxName, len(name))
	case strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("the filter name %q holds a control character", name)
	}
	return nil
}

func (f *Handle) shardKey(t table, shard uint64) string {
	return keyPrefix + f.name + ":" + t.ID + "." + strconv.FormatUint(shard, 10)
}

func (f *Handle) tombstoneKey() string { return keyPrefix + f.name + ":tombstone" }

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// shardPattern matches the filter's shards, and some keys of filters whose names start with its own.
func (f *Handle) shardPattern() string { return keyPrefix + globEscaper.Replace(f.name) + ":*.*" }

// tableOf gives the table that a key is a shard of, if it is one of this filter's.
func (f *Handle) tableOf(key string) (id string, ok bool) {
	id, shard, _ := strings.Cut(strings.TrimPrefix(key, keyPrefix+f.name+":"), ".")
	_, err := strconv.ParseUint(shard, 10, 64)
	return id, err == nil && len(id) == 16 && strings.Trim(id, "0123456789abcdef") == ""
}

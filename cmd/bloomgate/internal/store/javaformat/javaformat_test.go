package javaformat_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store/javaformat"
)

type flags = javaformat.Flags

var (
	redissonLongs = flags{Format: "redisson", Type: "long", Codec: "marshalling"}
	jdkBitmap     = flags{Format: "java-bitmap", KeySerializer: "jdk"}
)

func TestCheck(t *testing.T) {
	for f, says := range map[flags]string{
		{Format: "Guava", Type: "CHARS"}: "",
		redissonLongs:                    "",
		jdkBitmap:                        "",
		{Format: "java-bitmap", Type: "string", KeySerializer: "string"}: "",

		{Type: "long"}:                                              "needs --format",
		{Format: "bloom"}:                                           "--format is one of",
		{Format: "guava"}:                                           "needs --java-type",
		{Format: "guava", Type: "double"}:                           "--java-type is one of",
		{Format: "guava", Type: "long", Codec: "kryo5"}:             "--codec does not apply",
		{Format: "redisson", Type: "long"}:                          "needs --codec",
		{Format: "redisson", Type: "chars", Codec: "kryo5"}:         "--java-type is one of",
		{Format: "redisson", Type: "long", Codec: "bytes"}:          "takes keys of the types [bytes]",
		{Format: "java-bitmap"}:                                     "needs --key-serializer",
		{Format: "java-bitmap", Type: "long", KeySerializer: "jdk"}: "--java-type is one of string;",
	} {
		f, err := f.For(!strings.EqualFold(f.Format, "guava"))
		if err := cmp.Or(err, f.Missing()); (err == nil) != (says == "") || err != nil && !strings.Contains(err.Error(), says) {
			t.Errorf("%v: error is %v, want %q", f, err, says)
		}
	}
}

func TestCheckKey(t *testing.T) {
	for f, bad := range map[flags]string{redissonLongs: "x", jdkBitmap: "\xff", {Format: "guava", Type: "Int"}: "3000000000"} {
		if f.KeyType().Check("7") != nil || f.KeyType().Check(bad) == nil {
			t.Errorf("%v refuses 7 or takes %q", f, bad)
		}
	}
}

func TestFormatMustSuitThePlace(t *testing.T) {
	if _, err := redissonLongs.For(false); err == nil || !strings.Contains(err.Error(), "redis://") {
		t.Errorf("error is %v", err)
	}
	if _, err := (flags{Format: "guava", Type: "long"}).For(true); err == nil || !strings.Contains(err.Error(), "is a file") {
		t.Errorf("error is %v", err)
	}
}

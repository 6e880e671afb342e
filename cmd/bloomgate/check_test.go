package main

import (
	"strconv"
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

func TestOneKeyDownloadsNoFilter(t *testing.T) {
	t.Parallel()
	server := testenv.Redis(t)
	filter := server.URL("f")
	succeed(t, "a\n", "build", filter, "--capacity", "3M", "--grow=false")
	for _, args := range [][]string{{"check", filter}, {"add", filter}} {
		server.Do("CONFIG", "RESETSTAT")
		succeed(t, "a\n", args...)
		if sent := must(strconv.Atoi(server.Info("total_net_output_bytes"))); sent > 200_000 {
			t.Errorf("Redis sent %d bytes for %s", sent, args[0])
		}
	}
	succeed(t, string(numbers(1, 100_000)), "build", filter+"2", "--capacity", "80000", "--grow=false")
	if r := try(t, "", "check", filter+"2", "--key", "1"); !strings.Contains(r.said, "overfull") {
		t.Errorf("an overfull filter gives %q", r.said)
	}
}

func TestAnUnreachableRedisIsOneMessage(t *testing.T) {
	t.Parallel()
	said := fail(t, "refused", "check", "redis://127.0.0.1:"+strconv.Itoa(testenv.FreePort(t))+"/f", "--key", "a")
	if !strings.HasPrefix(said, "bloomgate: ") || strings.Count(said, "\n") != 1 {
		t.Errorf("it says %q", said)
	}
}

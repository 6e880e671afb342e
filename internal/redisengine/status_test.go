package redisengine_test

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/redisengine"
	"github.com/bloomgate/bloomgate/internal/settest"
	"github.com/bloomgate/bloomgate/internal/testenv"
)

func TestStatusTellsOfAdds(t *testing.T) {
	server := testenv.Redis(t)
	f, writer := createEmpty(t, connect(t, server), ""), createEmpty(t, connect(t, server), "")
	add := func() error { settest.Add(t, writer, "a"); return nil }
	for _, step := range []struct {
		name  string
		act   func()
		added bool
	}{
		{"made empty", func() {}, false},
		{"a lookup", func() { settest.Has(t, writer, "a") }, false},
		{"an add", func() { _ = add() }, true},
		{"a replacement that fails", func() { _ = publish(t.Context(), f, func() error { return errors.New("no") }) }, true},
		{"a replacement", func() { must(t, publish(t.Context(), f, nothing)) }, false},
		{"an add by a handle that missed it", func() { _ = add() }, true},
		{"an add during a replacement", func() { must(t, publish(t.Context(), f, add)) }, true},
		{"a rebuild", func() {
			must(t, f.Rebuild(t.Context(), bloomgate.Rebuild{Keys: source("a"), Settle: -1}))
		}, false},
		{"an add that sets no bit", func() { _ = add() }, true},
		{"a header that does not say", func() {
			must(t, publish(t.Context(), f, nothing))
			state := server.Do("HGET", "bloomgate:f:header", "state")
			server.Do("HSET", "bloomgate:f:header", "rev", "other", "state", strings.Replace(state, `,"unwritten":true`, "", 1))
		}, true},
	} {
		step.act()
		if status := statusOf(t, f); status.Added != step.added || status.Problem != nil {
			t.Errorf("after %s: %+v", step.name, status)
		}
	}
	server.Do("DEL", server.Do("KEYS", "bloomgate:f:*.0"))
	if status := statusOf(t, f); !errors.Is(status.Problem, bloomgate.ErrNotReady) {
		t.Errorf("without its bits: %+v", status)
	}
}

func TestARacingAddIsToldOfOrKept(t *testing.T) {
	client := connect(t, testenv.Redis(t))
	f := createEmpty(t, client, "")
	writer, err := redisengine.Open(t.Context(), client, "f", redisengine.Options{})
	must(t, err)
	for round := range 100 {
		must(t, publish(t.Context(), f, nothing))
		key, done, told := strconv.Itoa(round), make(chan error), false
		go func() {
			_, err := writer.Add(t.Context(), key)
			done <- err
		}()
		for range round % 4 { // vary who is first
			statusOf(t, f)
		}
		must(t, publish(t.Context(), f, func() error { told = statusOf(t, f).Added; return nil }))
		must(t, <-done)
		if kept := settest.Has(t, f, key)[0]; !kept && !told || kept && !statusOf(t, f).Added {
			t.Fatalf("round %d: told of %v, kept %v", round, told, kept)
		}
	}
}

package redisbits

import (
	"context"
	"crypto/rand"
	_ "embed" // for the script
	"errors"
	"fmt"
	"time"

	"github.com/bloomgate/bloomgate"
)

// ErrWouldShed is Replace's refusal to lose keys.
var ErrWouldShed = errors.New("the filter holds keys that the input lacks")

// draftLife is how long a draft outlives a process that died while filling it.
const draftLife = 24 * time.Hour

//go:embed replace.lua
var replaceScript string

// Replace has create make an empty filter at another key and fill add to it. It then moves that
// over p in one step, so that no reader meets it half filled. If anything fails, nothing changes.
// p's time to live is lost.
//
// Java's adds leave nothing but bits. So without shed all of p's bits are kept, and the error wraps
// ErrWouldShed if the draft lacks more of them than others have set meanwhile. With shed they are
// kept only if others have set any: an add that sets no new bit can be lost.
func (p Place) Replace(ctx context.Context, shed bool, create, fill func(key string) error) error {
	// A script, so that it reads the primary.
	before, err := p.Client.Eval(ctx, `return redis.call('BITCOUNT', KEYS[1])`, []string{p.Key}).Int64()
	if err != nil {
		return p.Wrap(err)
	}
	draft := p
	draft.Key = beside(p.Key, "draft:"+rand.Text())
	if p.Config != "" {
		draft.Config = beside(draft.Key, "config")
	}
	defer func() { _ = draft.Delete(context.WithoutCancel(ctx)) }() // if this fails, the draft expires
	if err := create(draft.Key); err != nil {
		return err
	}
	if err := draft.Expire(ctx, draftLife); err != nil {
		return err
	}
	if err := p.checkSameSize(ctx, draft); err != nil {
		return err
	}
	if err := fill(draft.Key); err != nil {
		return err
	}
	return p.Wrap(p.Client.Eval(ctx, replaceScript, append(draft.keys(), p.keys()...), before, shed).Err())
}

// checkSameSize protects the Java side: to a client with the old size, the newest Redisson
// answers "absent" for every key, and 3.15.0 retries without end.
func (p Place) checkSameSize(ctx context.Context, draft Place) error {
	if p.Config == "" {
		return nil
	}
	old, err := p.StoredShape(ctx)
	if errors.Is(err, bloomgate.ErrNotReady) {
		return nil
	} else if err != nil {
		return err
	}
	next, err := draft.StoredShape(ctx)
	if err == nil && (old.Bits != next.Bits || old.Hashes != next.Hashes) {
		return fmt.Errorf("%s: %w: it was made for %d keys at rate %v, and running Redisson clients cannot follow a change of size; "+
			"give that capacity and rate, or build under another name", p.Name, bloomgate.ErrIncompatible, old.Capacity, old.Rate)
	}
	return err
}

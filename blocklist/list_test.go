package blocklist_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/blocklist"
	"github.com/bloomgate/bloomgate/normalize"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSet(scheme string, entries ...string) *bloomgate.MemorySet {
	set := must(bloomgate.NewSet(bloomgate.Config{Capacity: 1000, Rate: 1e-9, Scheme: scheme}))
	must(set.Add(context.Background(), entries...))
	return set
}

// newList makes a list whose reloads do not wait.
func newList(set bloomgate.Set, opts blocklist.Options) *blocklist.List {
	opts.Settle = -1
	return must(blocklist.New(context.Background(), set, opts))
}

// want checks a key's verdict, written as "blocked listed RULE" or "passes allowed RULE".
func want(t *testing.T, list *blocklist.List, key, verdict string) {
	t.Helper()
	v, err := list.Check(t.Context(), key)
	if got := describe(v); err != nil || got != verdict {
		t.Errorf("%s: got %q, %v; want %q", key, got, err, verdict)
	}
}

func describe(v blocklist.Verdict) string {
	return strings.TrimSpace(fmt.Sprint(map[bool]string{true: "blocked ", false: "passes "}[v.Blocked], v.Reason, " ", v.Rule))
}

const notListed = "passes not listed"

// flaky is a set that cannot answer while it has a fault. A rebuild mends it.
type flaky struct {
	*bloomgate.MemorySet
	fault error
}

func (f *flaky) Has(ctx context.Context, keys ...string) ([]bool, error) {
	if f.fault != nil {
		return nil, f.fault
	}
	return f.MemorySet.Has(ctx, keys...)
}

func (f *flaky) Info(ctx context.Context) (bloomgate.Info, error) {
	if f.fault != nil {
		return bloomgate.Info{}, f.fault
	}
	return f.MemorySet.Info(ctx)
}

func (f *flaky) Rebuild(ctx context.Context, r bloomgate.Rebuild) error {
	err := f.MemorySet.Rebuild(ctx, r)
	if err == nil {
		f.fault = nil
	}
	return err
}

func realList(asked *atomic.Int64, entries ...string) func(context.Context, []string) (string, error) {
	return func(_ context.Context, spellings []string) (string, error) {
		asked.Add(1)
		for _, spelling := range spellings {
			if slices.Contains(entries, spelling) {
				return spelling, nil
			}
		}
		return "", nil
	}
}

func TestRules(t *testing.T) {
	for name, c := range map[string]struct {
		scheme         string
		entries, allow []string
		verdicts       map[string]string
	}{
		"phones": {normalize.Phone("CN"), []string{"138 0013 8000", "95588", "13900139000"}, []string{"+86 139-0013-9000"}, map[string]string{
			"+86 138-0013-8000": "blocked listed +8613800138000",
			"９５５８８":             "blocked listed +8695588",
			"13900139000":       "passes allowed +86 139-0013-9000",
			"13800138001":       notListed,
		}},
		"addresses": {normalize.IP, []string{"192.0.2.0/24", "198.51.100.7", "2001:db8::/32"}, []string{"192.0.2.10-192.0.2.20"}, map[string]string{
			"192.0.2.200":         "blocked listed 192.0.2.0/24",
			"::ffff:198.51.100.7": "blocked listed 198.51.100.7",
			"[2001:DB8::1]:443":   "blocked listed 2001:db8::/32",
			"192.0.2.20":          "passes allowed 192.0.2.10-192.0.2.20",
			"192.0.2.21":          "blocked listed 192.0.2.0/24",
			"192.0.3.0":           notListed,
		}},
		"domains": {normalize.Domain, []string{"ads.example", "*.track.example"}, []string{"*.ok.track.example"}, map[string]string{
			"ADS.example.":       "blocked listed ads.example",
			"x.ads.example":      notListed,
			"a.b.track.example":  "blocked listed *.track.example",
			"track.example":      notListed,
			"a.ok.track.example": "passes allowed *.ok.track.example",
			"a.badtrack.example": notListed,
		}},
		"senders": {normalize.Email, []string{"@spam.example", "eve@example.com"}, []string{"boss@spam.example"}, map[string]string{
			"Prizes <WIN@Spam.Example>": "blocked listed @spam.example",
			"Eve@example.com":           "blocked listed eve@example.com",
			"Boss@spam.example":         "passes allowed boss@spam.example",
			"bob@example.com":           notListed,
		}},
		"raw": {"", []string{"Key", "other"}, []string{"other"}, map[string]string{
			"Key": "blocked listed Key", "key": notListed, "other": "passes allowed other",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			list := newList(newSet(c.scheme), blocklist.Options{Allow: c.allow})
			ok(t, list.Add(t.Context(), c.entries...))
			for key, verdict := range c.verdicts {
				want(t, list, key, verdict)
			}
		})
	}
}

func TestIntegerKeys(t *testing.T) {
	filter := must(bloomgate.New[int](bloomgate.Config{Capacity: 10, Rate: 1e-9}))
	filter.AddMany(nil, []int{7, 42})
	list := newList(filter.Set(), blocklist.Options{Allow: []string{"42"}})
	want(t, list, "007", "blocked listed 7")
	want(t, list, "042", "passes allowed 42")
}

func TestBadOptions(t *testing.T) {
	for name, c := range map[string]struct {
		set  bloomgate.Set
		opts blocklist.Options
		says string
	}{
		"unreadable allow entry": {newSet(normalize.IP), blocklist.Options{Allow: []string{"10.0.0"}}, `allowlist: invalid key "10.0.0"`},
		"no set":                 {nil, blocklist.Options{}, "needs a Set"},
		"a percentage":           {newSet(""), blocklist.Options{MaxShrink: 20}, "0.2 for 20%"},
		"not a number":           {newSet(""), blocklist.Options{MaxShrink: math.NaN()}, "out of range"},
		"no scheme to go by":     {struct{ bloomgate.Set }{new(bloomgate.MemorySet)}, blocklist.Options{}, "its settings"},
	} {
		if _, err := blocklist.New(t.Context(), c.set, c.opts); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: got %v, want %q", name, err, c.says)
		}
	}
}

func TestSetAllow(t *testing.T) {
	list := newList(newSet(normalize.IP, "10.0.0.0/8"), blocklist.Options{Allow: []string{"10.0.0.1"}})
	if err := list.SetAllow([]string{"10.0.0.2", "nonsense"}); !errors.Is(err, bloomgate.ErrInvalidKey) {
		t.Fatal(err)
	}
	want(t, list, "10.0.0.1", "passes allowed 10.0.0.1")
	ok(t, list.SetAllow([]string{"10.0.0.2"}))
	ok(t, list.Add(t.Context(), "10.0.0.2"))
	want(t, list, "10.0.0.1", "blocked listed 10.0.0.0/8")
	want(t, list, "10.0.0.2", "passes allowed 10.0.0.2")
}

func TestConfirmationSparesFalsePositives(t *testing.T) {
	set := must(bloomgate.NewSet(bloomgate.Config{Capacity: 500, Rate: 0.2, Scheme: normalize.Phone("CN")}))
	entries := phones(0, 500)
	must(set.Add(t.Context(), entries...))
	var asked atomic.Int64
	bare, confirmed := newList(set, blocklist.Options{}), newList(set, blocklist.Options{Confirm: realList(&asked, entries...)})
	wrong := int64(0)
	for _, innocent := range phones(500, 2000) {
		if must(bare.Check(t.Context(), innocent)).Blocked {
			wrong++
		}
		want(t, confirmed, innocent, notListed)
	}
	if wrong == 0 || asked.Load() != wrong {
		t.Errorf("%d false positives, and the real list was asked %d times", wrong, asked.Load())
	}
	want(t, confirmed, "138 0000 0007", "blocked confirmed +8613800000007")
}

func TestConfirmationNamesTheRealRule(t *testing.T) {
	for _, c := range []struct{ scheme, entry, key string }{
		{normalize.IP, "10.128.0.0/9", "10.200.1.1"},
		{normalize.Domain, ".ads.example", "a.b.ads.example"},
		{normalize.Domain, ".ads.example", "ads.example"},
		{normalize.Domain, "*.ads.example", "a.ads.example"},
		{normalize.DomainWithSubdomains, "ads.example", "a.ads.example"},
		{normalize.Email, "@spam.example", "a@spam.example"},
		{normalize.EmailWithSubdomains, "@spam.example", "a@mx.spam.example"},
	} {
		list := newList(newSet(c.scheme, c.entry), blocklist.Options{Confirm: realList(new(atomic.Int64), c.entry)})
		want(t, list, c.key, "blocked confirmed "+c.entry)
	}
}

func TestWhenNothingCanAnswer(t *testing.T) {
	errDatabase := errors.New("database down")
	broken := func(context.Context, []string) (string, error) { return "", errDatabase }
	for _, block := range []bool{false, true} {
		for name, c := range map[string]struct {
			fault   error
			confirm func(context.Context, []string) (string, error)
			key     string
			err     error
		}{
			"the filter":    {bloomgate.ErrNotReady, nil, "10.0.0.1", bloomgate.ErrNotReady},
			"the real list": {nil, broken, "10.0.0.1", errDatabase},
			"both":          {bloomgate.ErrNotReady, broken, "10.0.0.1", errDatabase},
			"a bad key":     {nil, nil, "10.0.0", bloomgate.ErrInvalidKey},
		} {
			t.Run(fmt.Sprint(name, " ", block), func(t *testing.T) {
				list := newList(&flaky{newSet(normalize.IP, "10.0.0.0/8"), c.fault},
					blocklist.Options{BlockOnError: block, Confirm: c.confirm, Allow: []string{"10.9.9.9"}})
				if v, err := list.Check(t.Context(), c.key); !errors.Is(err, c.err) || v.Blocked != block || v.Reason != blocklist.Failed {
					t.Errorf("got %+v, %v", v, err)
				}
				want(t, list, "10.9.9.9", "passes allowed 10.9.9.9")
			})
		}
	}
}

func TestTheRealListAnswersForALostFilter(t *testing.T) {
	list := newList(&flaky{newSet(normalize.IP), bloomgate.ErrNotReady},
		blocklist.Options{BlockOnError: true, Confirm: realList(new(atomic.Int64), "10.0.0.0/8")})
	want(t, list, "10.0.0.1", "blocked confirmed 10.0.0.0/8")
	want(t, list, "11.0.0.1", notListed)
	if v := must(list.Check(t.Context(), "11.0.0.1")); !errors.Is(v.FilterErr, bloomgate.ErrNotReady) {
		t.Errorf("the verdict hides the loss: %+v", v)
	}
}

func TestAppeals(t *testing.T) {
	list := newList(newSet(normalize.IP, "10.0.0.0/8"), blocklist.Options{})
	const listed = "blocked listed 10.0.0.0/8"
	ok(t, list.Remove("10.1.1.1", "10.2.0.0/16"))
	ok(t, list.Reload(t.Context(), feed("10.0.0.0/8")))
	want(t, list, "::ffff:10.1.1.1", "passes appealed 10.1.1.1")
	want(t, list, "10.1.1.2", listed)

	ok(t, list.Add(t.Context(), "10.1.1.1", "10.2.3.4"))
	want(t, list, "10.1.1.1", listed)
	want(t, list, "10.2.3.4", listed)
	want(t, list, "10.2.3.5", "passes appealed 10.2.0.0/16")

	ok(t, list.Remove("10.2.0.0/16"))
	want(t, list, "10.2.3.4", "passes appealed 10.2.0.0/16")

	if err := list.Remove("10.3.3.3", "nonsense"); !errors.Is(err, bloomgate.ErrInvalidKey) {
		t.Fatal(err)
	}
	want(t, list, "10.3.3.3", listed)
}

func TestAppealsOfFalsePositivesEraseNoEntry(t *testing.T) {
	set := must(bloomgate.NewCountingSet(bloomgate.Config{Capacity: 500, Rate: 0.2, Scheme: normalize.Phone("CN")}))
	list := newList(set, blocklist.Options{})
	ok(t, list.Add(t.Context(), phones(0, 500)...))
	ok(t, list.Remove(phones(500, 5000)...))
	for _, entry := range phones(0, 500) {
		want(t, list, entry, "blocked listed "+entry)
	}
}

func TestConcurrentUse(t *testing.T) {
	list := newList(newSet(normalize.Phone("CN"), phones(0, 100)...), blocklist.Options{MaxShrink: 1})
	var workers sync.WaitGroup
	for _, work := range []func(i int) error{
		func(int) error { return list.Reload(t.Context(), feed(phones(0, 100)...)) },
		func(i int) error { return list.Add(t.Context(), phones(200+i, 1)...) },
		func(i int) error { return list.Remove(phones(200+i, 1)...) },
		func(i int) error { return list.SetAllow(phones(400+i, 1)) },
		func(i int) error { want(t, list, phones(i, 1)[0], "blocked listed "+phones(i, 1)[0]); return nil },
	} {
		workers.Go(func() {
			for i := range 100 {
				if err := work(i); err != nil {
					t.Error(err)
				}
			}
		})
	}
	workers.Wait()
}

func phones(first, n int) []string {
	list := make([]string, n)
	for i := range list {
		list[i] = fmt.Sprintf("+86138%08d", first+i)
	}
	return list
}

func TestReportsNeverTakeAListAboveItsRate(t *testing.T) {
	fill := func(list *blocklist.List) (added int, err error) {
		for ; added < 5000; added++ {
			if err := list.Add(t.Context(), phones(added, 1)...); err != nil {
				return added, err
			}
		}
		return added, nil
	}
	list := newList(newSet(normalize.Phone("CN")), blocklist.Options{})
	added, err := fill(list)
	if !errors.Is(err, blocklist.ErrOverfull) || added < 1000 || added > 1200 {
		t.Fatalf("room for 1,000 took %d, and then got %v", added, err)
	}
	want(t, list, phones(added, 1)[0], notListed)
	ok(t, list.Reload(t.Context(), feed(phones(0, added)...)))
	ok(t, list.Add(t.Context(), phones(added, 1)...))

	confirmed := newList(newSet(normalize.Phone("CN")), blocklist.Options{Confirm: realList(new(atomic.Int64))})
	if _, err := fill(confirmed); err != nil {
		t.Errorf("a list whose false positives block nobody got %v", err)
	}
}

package normalize_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/settest"
	"github.com/bloomgate/bloomgate/normalize"
)

func newSet(scheme string, capacity uint64, rate float64) *bloomgate.MemorySet {
	return must(bloomgate.NewSet(bloomgate.Config{Capacity: capacity, Rate: rate, Scheme: scheme}))
}

func TestWhatEntriesCover(t *testing.T) {
	const deep = "1.2.3.4.5.6.7.8.9.10.11.12.example"
	for _, c := range []struct{ scheme, entry, inside, outside string }{
		{normalize.Domain, "example.com", "example.com", "a.example.com com"},
		{normalize.Domain, "*.example.com", "a.example.com " + deep + ".com", "example.com badexample.com a.badexample.com"},
		{normalize.Domain, ".example.com", "example.com a.example.com *.a.example.com", "badexample.com com"},
		{normalize.Domain, deep, deep, "0." + deep + " " + deep[2:]},
		{normalize.Domain, "*." + deep, "0." + deep, "example"},
		{normalize.DomainWithSubdomains, "a.example.com", "a.example.com b.c.a.example.com", "example.com ba.example.com"},
		{normalize.DomainWithSubdomains, deep, deep + " 0." + deep, "example"},
		{normalize.Email, "ann@example.com", "ANN@example.com", "bob@example.com @example.com ann+x@example.com"},
		{normalize.Email, "example.com", "ann@example.com @example.com", "ann@mx.example.com ann@badexample.com"},
		{normalize.EmailWithSubdomains, "example.com", "ann@example.com ann@" + deep + ".com", "ann@badexample.com"},
		{normalize.EmailWithSubdomains, "ann@example.com", "ann@example.com", "ann@mx.example.com"},
		{normalize.IP, "10.128.0.0/9", "10.128.0.0 10.255.255.255 ::ffff:10.200.0.1 10.130.0.0/15", "10.127.255.255 11.0.0.0 10.0.0.0/8"},
		{normalize.IP, "0.0.0.0/0", "0.0.0.0 255.255.255.255", "::1"},
		{normalize.IP, "::/0", ":: ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff", "192.0.2.1"},
	} {
		set := newSet(c.scheme, 300, 1e-9)
		settest.Add(t, set, c.entry)
		inside, outside := append(strings.Fields(c.inside), c.entry), strings.Fields(c.outside)
		if has := settest.Has(t, set, inside...); slices.Contains(has, false) {
			t.Errorf("%s, %s: has %q: %v", c.scheme, c.entry, inside, has)
		}
		if has := settest.Has(t, set, outside...); slices.Contains(has, true) {
			t.Errorf("%s, %s: has %q: %v", c.scheme, c.entry, outside, has)
		}
	}
}

func randomAddr(random *rand.Rand, base []byte, free int) netip.Addr {
	bytes := slices.Clone(base)
	for i := len(bytes) - free; i < len(bytes); i++ {
		bytes[i] = byte(random.Uint32())
	}
	addr, _ := netip.AddrFromSlice(bytes)
	return addr
}

func TestRangesHoldTheirAddressesAndNoOthers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 200 {
		base := randomAddr(random, make([]byte, 4+i%2*12), 4+i%2*12).AsSlice()
		free := 1 + random.IntN(len(base))
		ends := []netip.Addr{randomAddr(random, base, free), randomAddr(random, base, free)}
		first, last := slices.MinFunc(ends, netip.Addr.Compare), slices.MaxFunc(ends, netip.Addr.Compare)
		set := newSet(normalize.IP, 8000, 1e-9)
		settest.Add(t, set, fmt.Sprint(first, "-", last))
		probes := []netip.Addr{first.Prev(), first, last, last.Next()}
		for range 50 {
			probes = append(probes, randomAddr(random, ends[random.IntN(2)].AsSlice(), 1+random.IntN(free)))
		}
		for _, addr := range probes {
			if want := !addr.Less(first) && !last.Less(addr); addr.IsValid() && settest.Has(t, set, addr.String())[0] != want {
				t.Fatalf("%v-%v holds %v: want %v", first, last, addr, want)
			}
		}
	}
}

// numbered makes distinct keys of each scheme, of the kind for which a check tries the most.
var numbered = map[string]func(i int) string{
	normalize.Text:        func(i int) string { return fmt.Sprint("Name ", i) },
	normalize.ID:          func(i int) string { return fmt.Sprint("0", i) },
	normalize.URL:         func(i int) string { return fmt.Sprint("https://example.com/item/", i) },
	normalize.Phone("CN"): func(i int) string { return fmt.Sprint(13800000000 + int64(i)) },
	normalize.IP:          func(i int) string { return fmt.Sprintf("%x:%x::1", 0x100+i*251%0xfe00, i/0xfe00) },
	normalize.Domain:      func(i int) string { return fmt.Sprint(strings.Repeat("a.", 11), i) },
	normalize.Email:       func(i int) string { return fmt.Sprintf("a@%d.example", i) },

	normalize.DomainWithSubdomains: func(i int) string { return fmt.Sprint(strings.Repeat("a.", 11), i) },
	normalize.EmailWithSubdomains:  func(i int) string { return fmt.Sprint("a@", strings.Repeat("a.", 11), i) },
}

func TestContract(t *testing.T) {
	for scheme, key := range numbered {
		t.Run(scheme, func(t *testing.T) {
			settest.Run(t, settest.Contract{Key: key, Keys: 1000, New: func(_ *testing.T, n uint64, rate float64) bloomgate.Set {
				return newSet(scheme, n, rate)
			}})
		})
	}
}

// withinRate allows for chance: three standard deviations.
func withinRate(t *testing.T, set bloomgate.Set, rate float64, absent []string) {
	t.Helper()
	wrong := 0
	for _, maybe := range settest.Has(t, set, absent...) {
		if maybe {
			wrong++
		}
	}
	t.Logf("%d false positives in %d: %.3f%%", wrong, len(absent), 100*float64(wrong)/float64(len(absent)))
	if expected := rate * float64(len(absent)); float64(wrong) > expected+3*math.Sqrt(expected) {
		t.Errorf("the rate is above the %v promised", rate)
	}
}

func TestABadKeyChangesNothing(t *testing.T) {
	set := newSet(normalize.Phone("CN"), 10, 1e-9)
	if added, err := set.Add(t.Context(), "13800138000", "138****8000"); added != nil || !errors.Is(err, bloomgate.ErrInvalidKey) {
		t.Fatal(added, err)
	}
	if settest.Has(t, set, "13800138000")[0] {
		t.Error("part of the batch was added")
	}
}

func TestMergeNeedsOneScheme(t *testing.T) {
	schemes := []string{"", normalize.Phone("CN"), normalize.Phone("US"), normalize.Text, normalize.Domain, normalize.DomainWithSubdomains}
	for _, a := range schemes {
		for _, b := range schemes {
			err := newSet(a, 10, 0.01).Merge(newSet(b, 10, 0.01))
			if a == b && err != nil || a != b && (!errors.Is(err, bloomgate.ErrIncompatible) || !strings.Contains(err.Error(), "scheme")) {
				t.Errorf("%q with %q: %v", a, b, err)
			}
		}
	}
}

func TestAFilterWithASchemeIsNeverReadAsRaw(t *testing.T) {
	var file bytes.Buffer
	must(newSet(normalize.URL, 10, 0.01).WriteTo(&file))
	if _, err := bloomgate.Read[string](&file); !errors.Is(err, bloomgate.ErrIncompatible) {
		t.Error(err)
	}
}

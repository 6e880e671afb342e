package normalize_test

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/settest"
	"github.com/bloomgate/bloomgate/normalize"
)

func ExampleCombined() {
	people := normalize.Combined(normalize.Text, "name", "city")
	fmt.Println(normalize.Key(people, normalize.Join("Lee, Ann", "ROME")))
	// Output: "lee, ann",rome <nil>
}

// A CSV library finds the parts again in a key's spelling, so no two lists of parts share one.
func TestCombinedKeysAreUnambiguous(t *testing.T) {
	random, scheme := rand.New(rand.NewPCG(1, 2)), normalize.Combined("", "a", "b", "c")
	for range 5000 {
		parts := make([]string, 3)
		for i := range parts {
			for range random.IntN(4) {
				parts[i] += string("a,\"\n "[random.IntN(5)])
			}
		}
		var written strings.Builder // which quotes more than it must
		must(0, csv.NewWriter(&written).WriteAll([][]string{parts}))
		key := must(normalize.Key(scheme, strings.TrimSuffix(written.String(), "\n")))
		if found := must(csv.NewReader(strings.NewReader(key)).Read()); !slices.Equal(found, parts) || key != normalize.Join(parts...) {
			t.Fatalf("%q is spelled %q and joined as %q", parts, key, normalize.Join(parts...))
		}
	}
}

func TestEachPartCoversWhatItWouldAlone(t *testing.T) {
	set := newSet(normalize.Combined(normalize.IP, "from", "to"), 100, 1e-9)
	settest.Add(t, set, "192.0.2.0/23,10.0.0.1-10.0.0.5", ",::1")
	settest.Members(t, set, "192.0.3.7,10.0.0.4", "::ffff:192.0.2.0,10.0.0.1", `"",0::1`)
	for _, key := range []string{"192.0.4.0,10.0.0.4", "192.0.3.7,10.0.0.6", "10.0.0.4,192.0.3.7", "::1,"} {
		if settest.Has(t, set, key)[0] {
			t.Errorf("it has %s", key)
		}
	}
}

func TestAKeyOfOtherPartsIsAnError(t *testing.T) {
	for scheme, keys := range map[string][]string{
		"":           {"", "1", "1,2,3", `"1,2`, `"1"x,2`, `"1,2"`, "1\t2"},
		normalize.IP: {"::1", "::1,x", "::1-ffff::1,::1-ffff::1"},
	} {
		set := newSet(normalize.Combined(scheme, "a", "b"), 100, 1e-9)
		for _, key := range keys {
			if _, err := set.Add(t.Context(), key); !errors.Is(err, bloomgate.ErrInvalidKey) {
				t.Errorf("%q under %q gives %v", key, scheme, err)
			}
		}
	}
}

func TestCombinedSchemes(t *testing.T) {
	for scheme, want := range map[string]string{
		normalize.Combined("", "E-mail Address", "手 机", "a,b"):      "raw/1 combine=emailaddress,手机,ab",
		"domain combine=a,b subdomains":                             "domain/1 subdomains combine=a,b",
		normalize.Combined("", "a"):                                 "2 to 100 parts",
		normalize.Combined("raw combine=a,b", "c", "d"):             "given twice",
		normalize.Combined(normalize.IP, "a", "b", "c", "one more"): "at most 3 parts",
	} {
		set, err := bloomgate.NewSet(bloomgate.Config{Capacity: 1, Rate: 0.01, Scheme: scheme})
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && set.Traits().Scheme != want {
			t.Errorf("%q gives %v, want %q", scheme, err, want)
		}
	}
}

func TestGoldenCombinedFilter(t *testing.T) {
	set := must(bloomgate.ReadSet(bytes.NewReader(golden(t, "v1-combined.bloom", func() []byte {
		var file bytes.Buffer
		fresh := newSet("email/1 combine=from,to", 20, 1e-6)
		settest.Add(t, fresh, "ann@example.com,example.org", "bob@example.com,")
		must(fresh.WriteTo(&file))
		return file.Bytes()
	}))))
	settest.Members(t, set, `"""Lee, Ann"" <ANN@example.com>",di@example.org`, "bob@example.com,")
	if settest.Has(t, set, "di@example.org,ann@example.com")[0] {
		t.Error("it has the parts in another order")
	}
}

package interop

import (
	"bytes"
	"encoding/hex"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate/compat/guava"
)

func TestGuava(t *testing.T) {
	for _, version := range []struct {
		name    string
		jars    *jars
		options []guava.Option
	}{
		{"29.0", oldJars, []guava.Option{guava.OldHashCount}},
		{"33.8.0", newJars, nil},
	} {
		t.Run(version.name, func(t *testing.T) {
			p := version.jars.use(t, "GuavaPeer")
			testFunnel(p, "string", guava.StringFunnel(), texts())
			testFunnel(p, "chars", guava.UnencodedCharsFunnel(), texts())
			testFunnel(p, "long", guava.LongFunnel(), longs())
			testFunnel(p, "int", guava.IntegerFunnel(), integers())
			testFunnel(p, "bytes", guava.ByteArrayFunnel(), blobs())
			t.Run("sizing", func(t *testing.T) { testGuavaSizing(p.in(t), version.options) })
		})
	}
}

func hexOf(filter io.WriterTo) string {
	var text strings.Builder
	must(filter.WriteTo(hex.NewEncoder(&text)))
	return text.String()
}

func fromJava[K key](p peer, funnel guava.Funnel[K]) *guava.Filter[K] {
	return must(guava.Read(bytes.NewReader(must(hex.DecodeString(p.call("writeTo")))), funnel))
}

func testFunnel[K key](p peer, name string, funnel guava.Funnel[K], keys sample[K]) {
	p.call("funnel", name)
	for _, strategy := range []string{"mitz64", "mitz32"} {
		p.t.Run(name+"/"+strategy, func(t *testing.T) {
			p, ours := p.in(t), must(guava.New(funnel, sampleSize, 0.1))
			if strategy == "mitz64" {
				p.call("create", sampleSize, 0.1)
			} else {
				file := "00" + hexOf(ours)[2:] // only a file's first byte leads to this strategy
				p.call("readFrom", file)
				ours = must(guava.Read(hex.NewDecoder(strings.NewReader(file)), funnel))
			}
			same(t, "add", keys.members, ours.AddMany(nil, keys.members), each(p, "add", keys.members))
			p.expect(hexOf(ours), "writeTo")

			theirs := fromJava(p, funnel)
			allFound(t, "Go", keys.members, theirs.HasMany(nil, keys.members))
			p.call("readFrom", hexOf(ours))
			allFound(t, "Java", keys.members, each(p, "has", keys.members))
			positives := theirs.HasMany(nil, keys.others)
			same(t, "false positives", keys.others, positives, each(p, "has", keys.others))
			if !slices.Contains(positives, true) || !slices.Contains(positives, false) {
				t.Error("the sample shows nothing: all of its answers are the same")
			}

			info := theirs.Info()
			p.expect(info.Count, "approximateElementCount")
			if rate := must(strconv.ParseFloat(p.call("expectedFpp"), 64)); math.Abs(info.RateNow/rate-1) > 1e-12 {
				t.Errorf("RateNow is %v and expectedFpp %v", info.RateNow, rate)
			}

			// A file has one writer, so both sides write at once by each adding to a copy and merging.
			half := len(keys.others) / 2
			ours.AddMany(nil, keys.others[:half])
			each(p, "add", keys.others[half:])
			theirs = fromJava(p, funnel)
			p.call("putAll", hexOf(ours))
			if err := ours.Merge(theirs); err != nil {
				t.Fatal(err)
			}
			p.expect(hexOf(ours), "writeTo")
			allFound(t, "Go, after merging", keys.others, ours.HasMany(nil, keys.others))
		})
	}
}

func testGuavaSizing(p peer, options []guava.Option) {
	type arguments struct {
		capacity int64
		rate     float64
	}
	cases := []arguments{{0, 0.03}, {1, 0.01}, {3, 0.01}, {20, 0.011}, {1, 1e-76}, {1, 1e-77}, {1, 0.7}, {-1, 0.01}, {9, 0}, {9, 1}, {1e11, 0.01}}
	for r := rand.New(rand.NewPCG(3, 4)); len(cases) < 500; {
		cases = append(cases, arguments{r.Int64N(1 << r.IntN(11)), math.Pow(10, -9*r.Float64())})
	}
	p.call("funnel", "long")
	for _, c := range cases {
		ours, ourErr := guava.New(guava.LongFunnel(), c.capacity, c.rate, options...)
		if _, theirErr := p.try("create", c.capacity, c.rate); (ourErr == nil) != (theirErr == nil) {
			p.t.Errorf("%+v: Go gives error %v and Java %v", c, ourErr, theirErr)
		} else if ourErr == nil {
			p.expect(hexOf(ours), "writeTo")
		}
	}
}

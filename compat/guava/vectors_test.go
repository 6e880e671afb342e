package guava_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/compat/guava"
	"github.com/bloomgate/bloomgate/internal/java"
	"github.com/bloomgate/bloomgate/internal/java/javatest"
	"github.com/bloomgate/bloomgate/internal/settest"
)

const vectors = "testdata/guava-vectors.json"

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func bytesOf(f io.WriterTo) []byte {
	var out bytes.Buffer
	must(f.WriteTo(&out))
	return out.Bytes()
}

func readStrings(file []byte) *guava.Filter[string] {
	return must(guava.Read(bytes.NewReader(file), guava.StringFunnel()))
}

// create makes an empty filter. As in Guava, only a file's first byte leads to strategy 0.
func create[K guava.Key](funnel guava.Funnel[K], n int64, p float64, strategy int) *guava.Filter[K] {
	f := must(guava.New(funnel, n, p))
	if strategy == 1 {
		return f
	}
	file := bytesOf(f)
	file[0] = byte(strategy)
	return must(guava.Read(bytes.NewReader(file), funnel))
}

// anyFilter is a Filter of any key type.
type anyFilter interface {
	io.WriterTo
	Set() bloomgate.Set
}

// funnelCase hides a funnel's key type. Its key gives those of the recorded files.
type funnelCase struct {
	create func(n int64, p float64, strategy int) anyFilter
	read   func(path string) anyFilter
	key    func(i int) string
}

func caseOf[K guava.Key](funnel guava.Funnel[K], key func(int) string) funnelCase {
	return funnelCase{
		func(n int64, p float64, strategy int) anyFilter { return create(funnel, n, p, strategy) },
		func(path string) anyFilter { return must(guava.ReadFile(path, funnel)) },
		key,
	}
}

var funnels = map[string]funnelCase{
	"string-utf8":     caseOf(guava.StringFunnel(), javatest.Text),
	"unencoded-chars": caseOf(guava.UnencodedCharsFunnel(), javatest.Text),
	"integer":         caseOf(guava.IntegerFunnel(), func(i int) string { return fmt.Sprint(i - 500) }),
	"long":            caseOf(guava.LongFunnel(), func(i int) string { return fmt.Sprint(int64(i-500) * 10000000019) }),
	"byte-array":      caseOf(guava.ByteArrayFunnel(), func(i int) string { return fmt.Sprint("b", i) }),
}

func TestSizingVectors(t *testing.T) {
	for _, v := range javatest.Load[struct {
		N     int64
		P     float64
		M     float64
		Words uint64
		Old   int `json:"k_before_33_4"`
		New   int `json:"k_since_33_4"`
	}](t, vectors, "sizing") {
		if got := java.Bits(max(v.N, 1), v.P); got != v.M {
			t.Errorf("%+v: m is %.0f", v, got)
		}
		for option, hashes := range map[guava.Option]int{guava.OldHashCount: v.Old, 0: v.New} {
			shape, err := guava.Size(v.N, v.P, option)
			if v.Words > math.MaxInt32 { // Guava can size these, but not make them
				if !errors.Is(err, bloomgate.ErrTooLarge) {
					t.Errorf("%+v: error %v", v, err)
				}
			} else if err != nil || shape.Bits != 64*v.Words || shape.Hashes != hashes {
				t.Errorf("%+v, option %v: got %+v and error %v", v, option, shape, err)
			}
		}
	}
}

func TestRefusedArgumentVectors(t *testing.T) {
	for _, v := range javatest.Load[struct {
		N         int64
		P, Result string
	}](t, vectors, "create_edge_cases") {
		if _, err := guava.New(guava.LongFunnel(), v.N, must(strconv.ParseFloat(v.P, 64))); err == nil {
			t.Errorf("%+v: no error", v)
		}
	}
}

func setBits(file []byte) (bits []uint64) {
	for bit := range uint64(len(file)-6) * 8 {
		if binary.BigEndian.Uint64(file[6+bit/64*8:])>>(bit%64)&1 == 1 {
			bits = append(bits, bit)
		}
	}
	return bits
}

func TestElementVectors(t *testing.T) {
	for _, v := range javatest.Load[struct {
		Funnel string
		Input  javatest.Input
		Bytes  javatest.Hex
		Mitz32 []uint64 `json:"bits_mitz32"`
		Mitz64 []uint64 `json:"bits_mitz64"`
	}](t, vectors, "elements") {
		for strategy, want := range [][]uint64{v.Mitz32, v.Mitz64} {
			f := funnels[v.Funnel].create(1000, 0.01, strategy)
			settest.Add(t, f.Set(), v.Input.Key())
			if got := setBits(bytesOf(f)); !slices.Equal(got, want) {
				t.Errorf("%s, strategy %d, %q: sets bits %v, want %v", v.Funnel, strategy, v.Input.Key(), got, want)
			}
			if got := must(f.Set().(java.Set).Explain(t.Context(), v.Input.Key())); !bytes.Equal(got.Bytes, v.Bytes) || !got.Maybe {
				t.Errorf("%s, %q: explained as %+v, want the bytes %x", v.Funnel, v.Input.Key(), got, v.Bytes)
			}
		}
	}
}

type estimates struct {
	Rate  float64 `json:"expected_fpp"`
	Count uint64  `json:"approximate_element_count"`
}

func (want estimates) check(t *testing.T, f anyFilter, overfull bool) {
	t.Helper()
	if info := must(f.Set().Info(t.Context())); info.Count != want.Count || math.Abs(info.RateNow-want.Rate) > 1e-12*want.Rate || info.Overfull != overfull {
		t.Errorf("Info is %+v, want %+v", info, want)
	}
}

func TestFileVectors(t *testing.T) {
	for _, v := range javatest.Load[struct {
		File, Funnel               string
		N                          int64
		P                          float64
		Strategy, Inserted, Probed int
		Known                      []int `json:"put_returned_false"`
		Positives                  []int `json:"false_positives"`
		estimates
	}](t, vectors, "files") {
		t.Run(v.File, func(t *testing.T) {
			funnel := funnels[v.Funnel]
			members := javatest.Keys(funnel.key, 0, v.Inserted)
			made := funnel.create(v.N, v.P, v.Strategy)
			if got := javatest.Where(settest.Add(t, made.Set(), members...), false, 0); !slices.Equal(got, v.Known) {
				t.Errorf("Add reports %v as known, want %v", got, v.Known)
			}
			for name, f := range map[string]anyFilter{"made": made, "read": funnel.read("testdata/" + v.File)} {
				if !bytes.Equal(bytesOf(f), must(os.ReadFile("testdata/"+v.File))) {
					t.Errorf("the filter that was %s differs from Guava's", name)
				}
				settest.Members(t, f.Set(), members...)
				maybe := settest.Has(t, f.Set(), javatest.Keys(funnel.key, v.Inserted, v.Probed)...)
				if got := javatest.Where(maybe, true, v.Inserted); !slices.Equal(got, v.Positives) {
					t.Errorf("false positives are %v, want %v", got, v.Positives)
				}
				v.check(t, f, int64(v.Inserted) > v.N)
			}
		})
	}
}

func TestStepVectors(t *testing.T) {
	f := must(guava.New(guava.StringFunnel(), 10, 0.01))
	for i, v := range javatest.Load[struct {
		Put        *string
		Returned   bool
		Serialized javatest.Hex
		estimates
	}](t, vectors, "steps") {
		if v.Put != nil && f.Add(*v.Put) != v.Returned {
			t.Errorf("step %d: Add does not report %v", i, v.Returned)
		}
		if got := bytesOf(f); !bytes.Equal(got, v.Serialized) {
			t.Errorf("step %d: got %x, want %x", i, got, v.Serialized)
		}
		v.check(t, f, false)
	}
}

func TestMergeVectors(t *testing.T) {
	for _, v := range javatest.Load[struct {
		Case         string
		A, B, Merged javatest.Hex
		Compatible   bool
	}](t, vectors, "merge") {
		t.Run(v.Case, func(t *testing.T) {
			a := must(guava.New(guava.StringFunnel(), 10, 0.01))
			b := a
			if v.Case != "same object" {
				a, b = readStrings(v.A), readStrings(v.B)
			}
			if strings.Contains(v.Case, "unencoded-chars") {
				b = must(guava.Read(bytes.NewReader(v.B), guava.UnencodedCharsFunnel()))
			}
			want, wantErr := bytesOf(a), bloomgate.ErrIncompatible
			if v.Compatible {
				want, wantErr = v.Merged, nil
			}
			if err := a.Merge(b); !errors.Is(err, wantErr) || !bytes.Equal(bytesOf(a), want) {
				t.Errorf("got %x and error %v, want %x and %v", bytesOf(a), err, want, wantErr)
			}
		})
	}
}

func TestReadVectors(t *testing.T) {
	for _, v := range javatest.Load[struct {
		Bytes  javatest.Hex
		Result string
		Unread int
		Rate   float64 `json:"expected_fpp"`
	}](t, vectors, "read_from") {
		for name, wrap := range readers {
			r := bytes.NewReader(v.Bytes)
			f, err := guava.Read(wrap(r), guava.StringFunnel())
			if v.Result != "ok" {
				if !errors.Is(err, bloomgate.ErrCorrupt) {
					t.Errorf("%x from a %s: error %v", v.Bytes, name, err)
				}
			} else if err != nil || r.Len() != v.Unread || f.Info().RateNow != v.Rate || f.Info().Overfull != (v.Rate == 1) {
				t.Errorf("%x from a %s: error %v, %d bytes unread", v.Bytes, name, err, r.Len())
			}
		}
	}
}

// These have more than 2³² bits. Only the pages that are touched take memory.
func TestLargeVectors(t *testing.T) {
	for _, v := range javatest.Load[struct {
		N        int64
		P        float64
		Strategy byte
		Put      []string
		Bits     []uint64
	}](t, vectors, "large") {
		filter := must(guava.New(guava.StringFunnel(), v.N, v.P))
		guava.SetStrategy(filter, v.Strategy)
		f := filter.Set()
		settest.Add(t, f, v.Put...)
		var got []uint64
		for _, key := range v.Put {
			for _, bit := range must(f.(java.Set).Explain(t.Context(), key)).Bits {
				if bit.Set {
					got = append(got, bit.Index)
				}
			}
		}
		if slices.Sort(got); !slices.Equal(got, v.Bits) {
			t.Errorf("strategy %d sets bits %v, want %v", v.Strategy, got, v.Bits)
		}
		settest.Members(t, f, slices.Repeat(v.Put, 20)...)
	}
}

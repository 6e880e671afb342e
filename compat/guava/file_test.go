package guava_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/compat/guava"
)

// readers are an input that can tell its length, and one that cannot.
var readers = map[string]func(*bytes.Reader) io.Reader{
	"file":   func(r *bytes.Reader) io.Reader { return r },
	"stream": func(r *bytes.Reader) io.Reader { return iotest.HalfReader(r) },
}

const golden = "testdata/guava-string-utf8-mitz64.bin"

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestHugeHeaderAllocatesLittle(t *testing.T) {
	for _, header := range []string{"\x01\x07\x7f\xff\xff\xff", "\x01\x07\x01\x00\x00\x00"} { // 16 GiB and 128 MiB
		file := append([]byte(header), make([]byte, 100_000)...)
		for name, wrap := range readers {
			var err error
			allocated := allocatedBy(func() { _, err = guava.Read(wrap(bytes.NewReader(file)), guava.StringFunnel()) })
			if !errors.Is(err, bloomgate.ErrCorrupt) || allocated > 1<<20 {
				t.Errorf("%x from a %s: error %v after allocating %d bytes", header, name, err, allocated)
			}
		}
	}
}

func TestEveryTruncationIsCorrupt(t *testing.T) {
	file := must(os.ReadFile(golden))
	for n := range file {
		for name, wrap := range readers {
			if _, err := guava.Read(wrap(bytes.NewReader(file[:n])), guava.StringFunnel()); !errors.Is(err, bloomgate.ErrCorrupt) {
				t.Fatalf("%d bytes from a %s: error %v", n, name, err)
			}
		}
	}
}

func TestReadFileRefuses(t *testing.T) {
	file := must(os.ReadFile(golden))
	ours := must(bloomgate.New[string](bloomgate.Config{Capacity: 10, Rate: 0.01}))
	for name, c := range map[string]struct {
		content []byte
		want    error
		says    string
	}{
		"too few words":  {slices.Concat(file[:5], []byte{file[5] - 1}, file[6:]), bloomgate.ErrCorrupt, "goes on after"},
		"too many words": {slices.Concat(file[:5], []byte{file[5] + 1}, file[6:]), bloomgate.ErrCorrupt, "cut short"},
		"a Java object":  {[]byte("\xac\xed\x00\x05sr\x00\x2dcom.google"), bloomgate.ErrIncompatible, "writeTo"},
		"our own format": {bytesOf(ours), bloomgate.ErrCorrupt, "no Guava filter"},
		"a list of keys": {[]byte("alice\nbob\n"), bloomgate.ErrCorrupt, "no Guava filter"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "users.bin")
			if err := os.WriteFile(path, c.content, 0o600); err != nil {
				t.Fatal(err)
			}
			_, err := guava.ReadFile(path, guava.StringFunnel())
			if !errors.Is(err, c.want) || !strings.Contains(err.Error(), c.says) || !strings.Contains(err.Error(), path) {
				t.Errorf("error is %v", err)
			}
		})
	}
}

func TestFiltersInOneStream(t *testing.T) {
	first, second := must(guava.New(guava.StringFunnel(), 200_000, 0.01)), must(guava.New(guava.StringFunnel(), 10, 0.01))
	first.AddMany(nil, numbered(1000))
	second.Add("b")
	for name, wrap := range readers {
		r := wrap(bytes.NewReader(slices.Concat(bytesOf(first), bytesOf(second))))
		for _, want := range []*guava.Filter[string]{first, second} {
			if !bytes.Equal(bytesOf(must(guava.Read(r, guava.StringFunnel()))), bytesOf(want)) {
				t.Errorf("a filter from a %s differs", name)
			}
		}
	}
}

func TestFailingInputIsNotCalledDamage(t *testing.T) {
	failure := errors.New("disk failure")
	for _, n := range []int{3, 10, 1000} {
		r := io.MultiReader(bytes.NewReader(must(os.ReadFile(golden))[:n]), iotest.ErrReader(failure))
		if _, err := guava.Read(r, guava.StringFunnel()); !errors.Is(err, failure) || errors.Is(err, bloomgate.ErrCorrupt) {
			t.Errorf("after %d bytes the error is %v", n, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, path := range must(filepath.Glob("testdata/*.bin")) {
		f.Add(must(os.ReadFile(path)), "用户:0")
	}
	f.Add([]byte("\x01\x07\x7f\xff\xff\xff"), "")
	f.Add([]byte("\x00\xff\x00\x00\x00\x01abcdefgh"), "\xed\xa0\xbd\xff")
	f.Fuzz(func(t *testing.T, file []byte, key string) {
		for _, wrap := range readers {
			filter, err := guava.Read(wrap(bytes.NewReader(file)), guava.StringFunnel())
			if err != nil {
				if !errors.Is(err, bloomgate.ErrCorrupt) && !errors.Is(err, bloomgate.ErrIncompatible) {
					t.Fatalf("the error %v is neither sentinel", err)
				}
				continue
			}
			if !bytes.HasPrefix(file, bytesOf(filter)) {
				t.Fatal("it is not written as it was read")
			}
			if had := filter.Has(key); filter.Add(key) == had || slices.Contains(filter.HasMany(nil, []string{key, key, key}), false) {
				t.Fatal("Add and Has disagree")
			}
		}
	})
}

package keyreader_test

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/bloomgate/bloomgate/internal/keyreader"
)

func ExampleProcess() {
	inputs := []keyreader.Input{keyreader.Reader("fruit", strings.NewReader("fig\n\npear\nfig\nplum"))}
	seen := map[string]bool{}
	decide := func(c *keyreader.Chunk, keep *[]bool) error {
		*keep = (*keep)[:0]
		for _, key := range c.Keys {
			*keep = append(*keep, !seen[key])
			seen[strings.Clone(key)] = true
		}
		return nil
	}
	write := func(c *keyreader.Chunk, keep *[]bool) error {
		_, err := os.Stdout.Write(c.Rows(*keep))
		return err
	}
	totals, err := keyreader.Process(context.Background(), inputs, keyreader.Options{}, nil, decide, write)
	fmt.Println(totals.Keys, "keys,", totals.Empty, "empty,", err)
	// Output:
	// fig
	// pear
	// plum
	// 4 keys, 1 empty, <nil>
}

package keyfile_test

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/keyfile"
)

func ExampleProcess() {
	inputs := []keyfile.Input{keyfile.Reader("fruit", strings.NewReader("fig\n\npear\nfig\nplum"))}
	seen := map[string]bool{}
	decide := func(c *keyfile.Chunk, keep *[]bool) error {
		*keep = (*keep)[:0]
		for _, key := range c.Keys {
			*keep = append(*keep, !seen[key])
			seen[strings.Clone(key)] = true
		}
		return nil
	}
	write := func(c *keyfile.Chunk, keep *[]bool) error {
		_, err := os.Stdout.Write(c.Rows(*keep))
		return err
	}
	totals, err := keyfile.Process(context.Background(), inputs, keyfile.Options{}, nil, decide, write)
	fmt.Println(totals.Keys, "keys,", totals.Empty, "empty,", err)
	// Output:
	// fig
	// pear
	// plum
	// 4 keys, 1 empty, <nil>
}

package respapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
)

func parseAll(r io.Reader) (commands [][]string, err error) {
	p := &parser{limit: 1 << 20, room: (&quota.Budget{Limit: 1 << 30}).Lease()}
	for err == nil {
		var args []string
		if args, err = p.next(); args != nil {
			commands = append(commands, nil)
			for _, arg := range args {
				commands[len(commands)-1] = append(commands[len(commands)-1], strings.Clone(arg))
			}
		} else if err == nil {
			err = p.fill(context.Background(), r)
		}
	}
	return commands, err
}

// The commands do not depend on how the network cuts the bytes, and read back once written out.
func FuzzParser(f *testing.F) {
	f.Add([]byte("*3\r\n$6\r\nBF.ADD\r\n$1\r\nf\r\n$0\r\n\r\n\r\nPING a\n*0\r\n*1\r\n$2\r\n\r\n\r\n"))
	f.Add([]byte("*2\r\n$4\r\nECHO\r\n$999999999\r\n"))
	f.Add([]byte("*-1\r\nGET / HTTP/1.1\r\n"))
	f.Fuzz(func(t *testing.T, input []byte) {
		whole, err := parseAll(bytes.NewReader(input))
		if !errors.Is(err, io.EOF) && !errors.Is(err, errProtocol) {
			t.Fatal(err)
		}
		if dripped, _ := parseAll(iotest.OneByteReader(bytes.NewReader(input))); !slices.EqualFunc(whole, dripped, slices.Equal) {
			t.Fatalf("read whole %q, and byte by byte %q", whole, dripped)
		}
		var written bytes.Buffer
		for _, args := range whole {
			fmt.Fprintf(&written, "*%d\r\n", len(args))
			for _, arg := range args {
				fmt.Fprintf(&written, "$%d\r\n%s\r\n", len(arg), arg)
			}
		}
		if again, _ := parseAll(&written); !slices.EqualFunc(whole, again, slices.Equal) {
			t.Fatalf("wrote %q, and read %q", whole, again)
		}
	})
}

// The race detector makes this slow, and it has no concurrency to check.
//go:build !race

package keyreader_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
)

// A spreadsheet library unpacks more than 16 MiB of text to temporary files.
func TestALargeWorkbookNeedsNoTemporaryFolder(t *testing.T) {
	rows, want, long := [][]any{{"key"}}, []string{}, strings.Repeat("k", 30_000)
	for i := range 600 {
		rows, want = append(rows, []any{fmt.Sprint(i, "LONG")}), append(want, fmt.Sprint(i, long))
	}
	book := edited(workbook(rows), "LONG", long)
	var limit syscall.Rlimit // on a file's size, past which a write fails as on a full disk
	must(0, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	must(0, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 8 << 20, Max: limit.Max}))
	defer func() { must(0, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)) }()
	read(options{Columns: cols("key")}, piped(book)).wantKeys(t, want...)
	read(options{Columns: cols("key"), MaxHeld: 1 << 20}, piped(book)).wantError(t, "too large")
}

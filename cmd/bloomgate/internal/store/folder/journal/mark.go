package journal

import (
	"os"
	"path/filepath"

	"github.com/zeebo/xxh3"
)

// The mark is a file that says how many records were on disk. Without it, a journal that has
// lost its end would pass for one whose last write was torn. It is written after each sync and is
// not synced itself, so it may be behind or unreadable, and is never ahead.

func markPath(dir string) string { return filepath.Join(dir, "synced") }

func readMark(dir string) (next uint64) {
	mark, _ := os.ReadFile(markPath(dir))
	if len(mark) != 16 || xxh3.Hash(mark[:8]) != le.Uint64(mark[8:]) {
		return 0
	}
	return le.Uint64(mark)
}

func writeMark(file *os.File, next uint64) {
	mark := le.AppendUint64(make([]byte, 0, 16), next)
	_, _ = file.WriteAt(le.AppendUint64(mark, xxh3.Hash(mark)), 0)
}

package bloomgate

import (
	"io"

	"github.com/bloomgate/bloomgate/internal/atomicfile"
)

// Save writes a filter to a file, atomically and durably: after a crash at any moment the file
// holds the old filter or the new one, and once Save returns it holds the new one.
// It replaces the file, so two processes that each read, add and save must take turns.
func Save(path string, filter io.WriterTo) error { return atomicfile.Write(path, filter) }

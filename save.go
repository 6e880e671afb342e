package bloomgate

import (
	"io"

	"github.com/bloomgate/bloomgate/internal/atomicfile"
)

// Save writes a filter to a file, atomically and durably: after a crash at any moment the file
// holds the old filter or the new one, and once Save returns it holds the new one.
// It replaces the file, so two processes that each read, add and save must take turns.
//
// The file keeps its owner, group and mode, and on Linux its ACL. If this process may not keep
// them and someone would lose access, Save fails with [io/fs.ErrPermission] and changes nothing.
func Save(path string, filter io.WriterTo) error { return atomicfile.Write(path, filter) }

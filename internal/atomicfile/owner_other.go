//go:build !unix

package atomicfile

import (
	"io/fs"
	"os"
)

// On Windows a new file takes its folder's permissions, whoever makes it.
func keepOwner(*os.File, fs.FileInfo) error { return nil }

//go:build !linux

package atomicfile

import "os"

func keepACL(*os.File, string) error { return nil }

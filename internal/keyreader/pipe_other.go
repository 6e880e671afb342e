//go:build !linux

package keyreader

import "os"

func enlargePipe(*os.File) {}

//go:build !linux

package keyfile

import "os"

func enlargePipe(*os.File) {}

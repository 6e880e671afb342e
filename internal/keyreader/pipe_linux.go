package keyreader

import (
	"os"

	"golang.org/x/sys/unix"
)

// enlargePipe lets the writer run 1 MiB ahead, the most that Linux allows by default, where
// the usual 64 KiB makes it wait for every chunk. On anything but a pipe it fails, harmlessly.
func enlargePipe(file *os.File) {
	if conn, err := file.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 1<<20) })
	}
}
